//! The rule for the clock, on examples and on random histories against the true time.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const START: i64 = 500_000 * HOUR;
const COUNT: usize = 3;

/// A server with one tag, which judges and redates charges as the store's SQL does.
struct World {
    period: i64,
    true_time: i64,
    /// How wrong the clock is.
    error: i64,
    origin: Instant,
    clock: Clock,
    belief: Belief,
    /// The date and the doubt of each charge.
    charges: Vec<(i64, i64)>,
    /// The true time of each.
    granted: Vec<i64>,
    /// The true time from which the last refusal said that a guess would pass.
    promised: Option<i64>,
    broken_promises: usize,
    longest_wait: i64,
}

impl World {
    fn new(period: i64) -> Self {
        Self {
            period,
            true_time: START,
            error: 0,
            origin: Instant::now(),
            clock: Clock::default(),
            belief: Belief::default(),
            charges: Vec::new(),
            granted: Vec::new(),
            promised: None,
            broken_promises: 0,
            longest_wait: 0,
        }
    }

    fn look(&mut self) -> Option<i64> {
        let instant = self.origin + Duration::from_millis((self.true_time - START) as u64);
        let (belief, jump) = self.clock.look(self.true_time + self.error, self.belief, instant);
        self.belief = belief;
        jump
    }

    /// Each minute, someone guesses until they are refused.
    fn run(&mut self, minutes: i64) {
        for _ in 0..minutes {
            self.look();
            while self.guess() {}
            self.true_time += MINUTE;
        }
        self.look();
    }

    fn stop(&mut self, minutes: i64) {
        self.clock = Clock::default();
        self.true_time += minutes * MINUTE;
    }

    fn guess(&mut self) -> bool {
        let now = self.belief.reading().max(self.belief.time) + self.belief.shift;
        let doubt_now = (self.belief.offset - TOLERANCE_MS).max(0);
        for charge in self.charges.iter_mut().filter(|(date, _)| *date > now + TOLERANCE_MS) {
            *charge = (now, doubt_now);
        }
        let in_the_way = self.charges.iter().rev().nth(COUNT - 1);
        let Belief { time, offset, doubted_since, shift } = self.belief;
        let settled = shift + if offset == 0 { time } else { doubted_since };
        let wait = in_the_way.map_or(0, |&(date, doubt)| {
            let doubted_age = if date <= settled { doubt_now } else { (doubt_now - doubt).max(0) };
            date + self.period + doubted_age - now
        });
        let was_promised = self.promised.take().is_some_and(|time| time <= self.true_time);
        if wait > 0 {
            self.broken_promises += usize::from(was_promised);
            self.promised = Some(self.true_time + wait);
            self.longest_wait = self.longest_wait.max(wait);
            return false;
        }
        self.charges.push((now, doubt_now));
        self.granted.push(self.true_time);
        true
    }

    /// The shortest and the longest true time from a guess to the one that took its place.
    fn turnover(&self) -> (i64, i64) {
        let spans = || self.granted.windows(COUNT + 1).map(|run| run[COUNT] - run[0]);
        (spans().min().unwrap(), spans().max().unwrap())
    }

    /// How far ahead of the true time charges age.
    fn gain(&self) -> i64 {
        self.belief.shifted_time() - self.true_time
    }
}

/// Runs `episode` 40 times over in each of 200 worlds.
fn histories(periods: &[i64], episode: impl Fn(&mut World, &mut StdRng)) -> Vec<World> {
    let history = |seed| {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut world = World::new(periods[rng.random_range(..periods.len())]);
        world.run(1);
        (0..40).for_each(|_| episode(&mut world, &mut rng));
        world
    };
    (0..200).map(history).collect()
}

const PERIODS: [i64; 3] = [10 * MINUTE, HOUR, 6 * HOUR];

#[test]
fn stops_of_up_to_an_hour_keep_every_rate_exact_and_every_wait_true() {
    let episode = |world: &mut World, rng: &mut StdRng| {
        world.stop(rng.random_range(0..=60));
        world.run(rng.random_range(1..10));
    };
    for world in histories(&PERIODS, episode) {
        assert!(world.turnover().0 >= world.period);
        assert!(world.longest_wait <= world.period);
        assert_eq!(world.broken_promises, 0);
    }
}

#[test]
fn longer_stops_free_no_guess_and_shut_a_tag_for_one_more_stop_at_most() {
    let episode = |world: &mut World, rng: &mut StdRng| {
        world.stop(rng.random_range(0..=300));
        world.run(rng.random_range(1..10));
    };
    for world in histories(&PERIODS, episode) {
        let (shortest, longest) = world.turnover();
        assert!(shortest >= world.period);
        assert!(longest <= world.period + HOUR + 2 * 310 * MINUTE, "{longest}");
        assert!(world.longest_wait <= world.period);
    }
}

#[test]
fn a_clock_that_is_set_right_within_the_hour_frees_no_more_than_the_tolerance() {
    let episode = |world: &mut World, rng: &mut StdRng| {
        let restarts = rng.random();
        let least = if restarts { 66 } else { 6 };
        let error = rng.random_range(least..3000) * MINUTE;
        for error in [if rng.random() { error } else { -error }, 0] {
            if restarts {
                world.stop(0);
            }
            world.error = error;
            world.run(rng.random_range(1..60));
        }
        assert_eq!(world.gain(), 0);
    };
    for world in histories(&PERIODS, episode) {
        assert!(world.turnover().0 >= world.period - TOLERANCE_MS);
        assert!(world.longest_wait <= world.period + TOLERANCE_MS);
    }
}

#[test]
fn jumps_back_change_no_rate_and_no_wait_however_long_they_last() {
    let episode = |world: &mut World, rng: &mut StdRng| {
        world.error -= rng.random_range(6..3000) * MINUTE;
        world.run(rng.random_range(1..120));
    };
    for world in histories(&PERIODS, episode) {
        assert_eq!(world.turnover(), (world.period, world.period));
        assert_eq!(world.broken_promises, 0);
    }
}

#[test]
fn no_jumps_under_a_running_server_free_more_than_the_tolerance_of_an_hourly_rate() {
    let episode = |world: &mut World, rng: &mut StdRng| {
        world.error += rng.random_range(1..200) * if rng.random() { 15 } else { -15 } * MINUTE;
        world.run(rng.random_range(1..120));
    };
    for world in histories(&[HOUR], episode) {
        assert!(world.turnover().0 >= HOUR - TOLERANCE_MS);
        assert!(world.longest_wait <= HOUR + TOLERANCE_MS);
    }
}

#[test]
fn a_second_jump_across_a_stop_is_doubted_even_if_it_is_as_long_as_the_first() {
    let mut world = World::new(HOUR);
    world.run(1);
    for jumps in 1..=2 {
        world.stop(0);
        world.error = jumps * 2 * HOUR;
        assert_eq!(world.look(), Some(2 * HOUR));
    }
    assert_eq!(world.gain(), 2 * HOUR);
}

#[test]
fn a_jump_ahead_is_reported_once_and_believed_once_it_has_lasted() {
    let mut world = World::new(HOUR);
    world.run(1);
    world.error = 2 * HOUR;
    assert_eq!([world.look(), world.look()], [Some(2 * HOUR), None]);
    world.run(30);
    world.stop(29);
    assert_eq!((world.look(), world.gain()), (None, 0));
    world.run(1);
    assert_eq!((world.gain(), world.belief.is_in_doubt()), (2 * HOUR, false));
}

#[test]
fn a_further_jump_starts_the_hour_again() {
    let mut world = World::new(HOUR);
    world.run(1);
    for error in [HOUR, 3 * HOUR] {
        world.error = error;
        assert_eq!(world.look(), Some(error));
        world.run(59);
        assert_eq!(world.gain(), 0);
    }
}

#[test]
fn small_jumps_are_believed_at_once() {
    let mut world = World::new(HOUR);
    world.run(1);
    for error in [TOLERANCE_MS, 0] {
        world.error = error;
        assert_eq!((world.look(), world.gain()), (None, error));
    }
}

#[test]
fn a_short_jump_back_that_a_restart_sets_right_is_not_taken_for_a_stop() {
    let mut world = World::new(HOUR);
    for error in [0, -30 * MINUTE, 0] {
        world.stop(0);
        world.error = error;
        world.run(1);
        assert_eq!(world.gain(), 0);
    }
}
