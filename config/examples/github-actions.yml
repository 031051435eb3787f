# Turns an issue into a pull request whose body is the proof. Copy it to .github/workflows/leadhand.yml, and set the
# variable LEADHAND_SOURCE to the git URL of leadhand and the secret ANTHROPIC_API_KEY.
# Under Settings, Actions, General, allow Actions to create pull requests.
name: leadhand

on:
  workflow_dispatch:
    inputs:
      issue:
        description: The issue's number. Its text becomes the goal, so read it first.
        required: true
        type: number

permissions:
  contents: write
  issues: read
  pull-requests: write

jobs:
  goal:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - name: Install
        env:
          SOURCE: ${{ vars.LEADHAND_SOURCE }}
        run: |
          cargo install --locked --git "$SOURCE"
          npm install --global @anthropic-ai/claude-code
          git config --global user.name 'github-actions[bot]'
          git config --global user.email '41898282+github-actions[bot]@users.noreply.github.com'
      # A goal that needs you exits 3, and what it has verified goes out as a draft.
      - name: Run
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GH_TOKEN: ${{ github.token }}
          ISSUE: ${{ inputs.issue }}
        run: leadhand run --issue "$ISSUE" --deliver pr --max-cost 20 --max-time 2h
