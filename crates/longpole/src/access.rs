//! How to reach sources that are not on this machine.

use clap::Args;

#[derive(Args, Default)]
#[command(next_help_heading = "Remote sources")]
pub struct Access {}
