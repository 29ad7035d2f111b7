//! Who has stopped beating. Silence is counted in our own beats, so no two clocks have to agree,
//! and an outage of the database counts against nobody.

use headway_store::Member;

const MISSED_BEATS: u32 = 7;

#[derive(Default)]
pub struct Liveness(Vec<(Member, u32)>);

impl Liveness {
    pub fn observe(&mut self, members: &[Member]) {
        let missed = |member: &Member| {
            self.0.iter().find(|(known, _)| known == member).map_or(0, |(_, missed)| missed + 1)
        };
        self.0 = members.iter().map(|member| (*member, missed(member))).collect();
    }

    pub fn dead(&self) -> Vec<Member> {
        self.0
            .iter()
            .filter(|(_, missed)| *missed >= MISSED_BEATS)
            .map(|(member, _)| *member)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unbroken_silence_is_death() {
        let mut liveness = Liveness::default();
        for round in 0..=i64::from(MISSED_BEATS) {
            assert_eq!(liveness.dead(), []);
            liveness.observe(&[Member { id: 1, beats: round / 5 }, Member { id: 2, beats: 0 }]);
        }
        assert_eq!(liveness.dead(), [Member { id: 2, beats: 0 }]);
    }
}
