//! Turns what each poll finds into one alert for each cause, and one note when it is gone.

use longpole_model::live::{Alert, AlertKind, Concern, Subject, TailCause};

/// A cause must be missing from so many polls in a row, or one that sits at its threshold would flap.
const POLLS_TO_CLEAR: u32 = 3;

#[derive(Default)]
pub struct Alarms {
    /// With the number of polls since each was last seen.
    raised: Vec<(Concern, u32)>,
}

impl Alarms {
    pub fn hear(&mut self, subject: &Subject, concerns: &[Concern]) -> Vec<Alert> {
        let alert = |kind, concern: &Concern| Alert { kind, subject: subject.clone(), concern: concern.clone() };
        let mut alerts = Vec::new();
        self.raised.iter_mut().for_each(|(_, missed)| *missed += 1);
        for concern in concerns {
            let Some((known, missed)) = self.raised.iter_mut().find(|(known, _)| known.cause == concern.cause) else {
                self.raised.push((concern.clone(), 0));
                alerts.push(alert(AlertKind::Alert, concern));
                continue;
            };
            *missed = 0;
            // The one piece of news about a known cause is that a tail has been explained.
            if known.tail == Some(TailCause::Unknown) && concern.tail != known.tail {
                alerts.push(alert(AlertKind::Alert, concern));
            }
            if known.tail == Some(TailCause::Unknown) || known.rule == concern.rule {
                *known = concern.clone();
            }
        }
        let gone = self.raised.extract_if(.., |(_, missed)| *missed >= POLLS_TO_CLEAR);
        alerts.extend(gone.map(|(concern, _)| alert(AlertKind::Cleared, &concern)));
        alerts
    }

    /// Clears everything, since the application has ended.
    pub fn close(&mut self, subject: &Subject) -> Vec<Alert> {
        let cleared = |(concern, _)| Alert { kind: AlertKind::Cleared, subject: subject.clone(), concern };
        self.raised.drain(..).map(cleared).collect()
    }

    pub fn raised(&self) -> impl Iterator<Item = &Concern> {
        self.raised.iter().map(|(concern, _)| concern)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heard(polls: &[Option<TailCause>]) -> Vec<(usize, AlertKind)> {
        let mut alarms = Alarms::default();
        let each = polls.iter().enumerate().flat_map(|(at, &tail)| {
            let concerns = Vec::from_iter(tail.map(|_| Concern { cause: "tail".into(), tail, ..Concern::default() }));
            alarms.hear(&Subject::default(), &concerns).into_iter().map(move |alert| (at, alert.kind))
        });
        each.collect()
    }

    #[test]
    fn a_cause_that_flaps_is_one_alert_and_one_note() {
        let skew = Some(TailCause::Skew);
        let polls = [None, skew, skew, None, None, skew, None, None, None, None];
        assert_eq!(heard(&polls), [(1, AlertKind::Alert), (8, AlertKind::Cleared)]);
    }

    #[test]
    fn a_tail_is_announced_again_only_when_it_is_first_explained() {
        let (unknown, skew) = (Some(TailCause::Unknown), Some(TailCause::Skew));
        assert_eq!(heard(&[unknown, unknown, skew, skew]), [(0, AlertKind::Alert), (2, AlertKind::Alert)]);
    }
}
