//! Whether a program's arguments make it a denied command.

/// Git's options before a subcommand that take the next word. Its others take none.
const GIT_OPTIONS_WITH_VALUE: &[&str] =
    &["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"];

/// A longer word with one dash is a name, such as `-destroy`, and not a row of letters, such as `-rf`.
const MOST_LETTERS: usize = 4;

/// The start of a command, such as `git push` or `rm -rf`.
pub struct Rule {
    /// Without its folder.
    pub program: String,
    words: Vec<String>,
    options: Vec<String>,
}

impl Rule {
    pub fn parse(text: &str) -> Option<Self> {
        let plainly = || text.split_whitespace().map(str::to_owned).collect();
        let mut words = shlex::split(text).unwrap_or_else(plainly).into_iter();
        let program = std::path::Path::new(&words.next()?).file_name()?.to_str()?.to_owned();
        let (options, words) = words.filter(|word| word != "*").partition(|word| is_option(word));
        Some(Self { program, words, options })
    }

    /// The rule's words must be the command's first, options aside. Its options may stand anywhere.
    pub fn forbids(&self, program: &str, arguments: &[String]) -> bool {
        program == self.program
            && self.options.iter().all(|option| has_option(arguments, option))
            && self.words_lead(arguments)
    }

    fn words_lead(&self, arguments: &[String]) -> bool {
        let mut wanted = self.words.iter().peekable();
        let mut arguments = arguments.iter();
        let mut may_be_value = false;
        let mut is_before_git_command = self.program == "git";
        while let Some((word, argument)) = wanted.peek().zip(arguments.next()) {
            if is_before_git_command && GIT_OPTIONS_WITH_VALUE.contains(&&**argument) {
                arguments.next();
            } else if *word == argument {
                wanted.next();
                (may_be_value, is_before_git_command) = (false, false);
            } else if is_option(argument) {
                // Nothing says whether another program's option takes a value, so it may.
                may_be_value = !is_before_git_command && !argument.contains('=');
            } else if may_be_value || argument.starts_with('+') {
                // As in `cargo +nightly publish`.
                may_be_value = false;
            } else {
                return false;
            }
        }
        wanted.peek().is_none()
    }
}

fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

fn has_option(arguments: &[String], option: &str) -> bool {
    let given = || arguments.iter().take_while(|argument| *argument != "--");
    let is_given =
        |letter| given().filter_map(|word| letters(word)).any(|row| row.contains(letter));
    given().any(|argument| argument == option || argument.split('=').next() == Some(option))
        || letters(option).is_some_and(|row| row.chars().all(is_given))
}

fn letters(option: &str) -> Option<&str> {
    let row = option.strip_prefix('-')?;
    (row.len() <= MOST_LETTERS && row.chars().all(|c| c.is_ascii_alphabetic())).then_some(row)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_sees_through_options_and_spares_other_commands() {
        for (rule, command, is_denied) in [
            ("git push", "git push", true),
            ("git push", "git -C . -c a=b --no-pager push origin main", true),
            ("git push", "git --git-dir=.git push", true),
            ("git push", "git commit -m push", false),
            ("git push", "git --no-pager stash push", false),
            ("git push", "git -C push status", false),
            ("git push", "git", false),
            ("git push", "docker push", false),
            ("git push *", "git push origin", true),
            ("git push --force", "git push origin --force", true),
            ("git push --force", "git push --force-with-lease", false),
            ("git push origin main", "git push -u origin main", true),
            ("terraform apply", "terraform -chdir=x apply", true),
            ("terraform apply", "terraform -chdir=x plan apply", false),
            ("terraform apply -destroy", "terraform apply -destroy=true", true),
            ("kubectl delete", "kubectl -n prod delete pod x", true),
            ("kubectl delete", "kubectl -n prod get delete", false),
            ("gh pr merge", "gh pr -R a/b merge 1", true),
            ("cargo publish", "cargo +nightly publish", true),
            ("rm -rf", "rm -f -vr x", true),
            ("rm -rf", "rm -r -- -f", false),
            ("/usr/bin/curl", "curl", true),
        ] {
            let words: Vec<_> = command.split(' ').map(String::from).collect();
            let found = Rule::parse(rule).unwrap().forbids(&words[0], &words[1..]);
            assert_eq!(found, is_denied, "{rule}: {command}");
        }
    }
}
