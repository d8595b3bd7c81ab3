use clap::{Args, Command};
use clap_complete::Shell;
use longpole_report::Unreadable;

use super::Outcome;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  longpole completions bash > ~/.local/share/bash-completion/completions/longpole
  longpole completions zsh > ~/.zfunc/_longpole
  longpole completions fish > ~/.config/fish/completions/longpole.fish")]
pub struct Arguments {
    shell: Shell,
}

pub fn run(arguments: &Arguments, mut command: Command) -> Result<Outcome, Unreadable> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "longpole", &mut script);
    terminal::print(&String::from_utf8_lossy(&script), None).map(|()| Outcome::Done)
}
