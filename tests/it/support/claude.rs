//! An agent that speaks Claude Code's protocol, for what a `command` agent has not: a bill, and tool servers.

use super::{World, write};

/// The role's snippet does the work. It has the app's `$ARGUMENTS` and the tool `$SERVERS` whose names end in
/// `-server`, and may print events of its own to descriptor 3.
const PROGRAM: &str = r#"#!/bin/sh
login=$1; shift
case "$*" in
  'auth status') echo "{\"authMethod\": \"$login\"}"; exit ;;
  --version) echo 2.1.0; exit ;;
  *--input-format*) exit 1 ;;
esac
exec 3>&1
export ARGUMENTS="$*" SERVERS=
for argument; do
  [ "$previous" = --mcp-config ] && SERVERS=$(grep -o '[a-z]*-server' "$argument")
  previous=$argument
done
echo "{\"type\": \"system\", \"subtype\": \"init\", \"session_id\": \"$$\"}"
reply=$("$HOME/agent.sh" | tr -d '\n') cost=$(cat "$WORLD/cost")
case $reply in
  '{"type"'*) echo "$reply" ;;
  *) echo "{\"type\": \"result\", \"is_error\": false, \"structured_output\": ${reply:-null},
            \"total_cost_usd\": $cost, \"modelUsage\": {\"any\": {}}}" | tr -d '\n'; echo ;;
esac
"#;

/// Adds the agents `metered` and `subscribed`, each of whose turns costs `dollars`.
pub fn install(world: &World, dollars: u32) {
    write(&world.path("home/claude.sh"), PROGRAM);
    write(&world.path("cost"), &dollars.to_string());
    world.sh("chmod +x ~/claude.sh");
    world.configure(
        "agents.metered = { app = 'claude', command = ['~/claude.sh', 'api_key'] }
         agents.subscribed = { app = 'claude', command = ['~/claude.sh', 'claude.ai'] }",
    );
}
