use clap::Args;
use longpole_report::Unreadable;

use super::Outcome;
use crate::user_spark::UserSpark;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    spark: UserSpark,
}

pub fn run(_: &Arguments) -> Result<Outcome, Unreadable> {
    todo!()
}
