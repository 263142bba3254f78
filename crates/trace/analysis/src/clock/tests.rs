//! Fits simulated clocks, whose true times are known.

use proptest::prelude::{ProptestConfig, any, prop, proptest};
use proptest::test_runner::{RngAlgorithm, RngSeed, TestRng};

use super::{Clock, Sample};
use crate::{ClockFit, Span};

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::with_cases(48)
    }
}

/// A device's clock, as a function of the host's.
#[derive(Debug)]
struct Device {
    drift: f64,
    /// When each jump happens, as a share of the run, and how far it goes.
    jumps: Vec<(f64, i64)>,
    /// How long after its call a command is stamped as queued, at most. With 0 it is stamped during the call.
    late_ns: u64,
}

const STEADY: Device = Device { drift: 0.0, jumps: Vec::new(), late_ns: 0 };

/// 400 commands on an in-order queue, with a wait after every `batch`. Each comes with its true times.
fn run(device: &Device, seed: u64, batch: usize, pause_ns: u64) -> Vec<(Sample, [u64; 4])> {
    use proptest::prelude::Rng;
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed.to_le_bytes(); 4].concat());
    let mut below = |limit: u64| rng.next_u64() % limit;
    let (mut now, mut free_at) = (1_000_000, 0);
    let mut commands: Vec<(Sample, [u64; 4])> = Vec::new();
    while commands.len() < 400 {
        let first = commands.len();
        for _ in 0..batch {
            let call = Span::new(now, now + 2000 + below(4000));
            let queued = now + 200 + below(1500) + below(device.late_ns + 1);
            let start = (queued + 3000).max(free_at);
            free_at = start + 1000 + below(300_000);
            let truth = [queued, queued + 1000, start, free_at];
            commands.push((Sample { device_ns: truth, call, finished_ns: 0 }, truth));
            now = call.end_ns + below(2000);
        }
        now = now.max(free_at) + 2000 + below(20_000);
        commands[first..].iter_mut().for_each(|(sample, _)| sample.finished_ns = now);
        now += below(pause_ns + 1);
    }
    for (sample, truth) in &mut commands {
        sample.device_ns = truth.map(|time| {
            let jumped = device.jumps.iter().filter(|(when, _)| time as f64 > when * now as f64);
            let gained = (time as f64 * device.drift) as i64 + jumped.map(|(_, by)| by).sum::<i64>();
            (1_700_000_000_000_000_000 + time).wrapping_add_signed(gained)
        });
    }
    commands
}

/// Fits and places `samples`, and checks what must hold whatever they are.
fn place(samples: &[Sample]) -> (Vec<[u64; 4]>, ClockFit) {
    let mut clock = Clock::fit(samples.len(), 1, |index| samples[index]);
    let placed: Vec<_> =
        samples.iter().enumerate().map(|(index, sample)| clock.place(index, sample)).collect();
    for (times, sample) in placed.iter().zip(samples) {
        assert!(times.is_sorted(), "{times:?}");
        assert!(times[0] >= sample.call.start_ns && times[3] <= sample.finished_ns, "{times:?} {sample:?}");
    }
    (placed, clock.describe())
}

/// How many commands have a time that is more than 10 µs off, or a duration more than 0.5% off. A
/// duration that spans a jump is only as good as the two pieces' offsets.
fn misplaced(commands: &[(Sample, [u64; 4])]) -> (usize, ClockFit) {
    let (placed, fit) = place(&commands.iter().map(|(sample, _)| *sample).collect::<Vec<_>>());
    let is_off = |(times, (sample, truth)): &(&[u64; 4], &(Sample, [u64; 4]))| {
        let (running, truly) = (times[3] - times[2], truth[3] - truth[2]);
        let was_cut_by_a_jump = sample.device_ns[3].abs_diff(sample.device_ns[2] + truly) > 1_000_000;
        times.iter().zip(truth).any(|(time, truth)| time.abs_diff(*truth) > 10_000)
            || running.abs_diff(truly) > if was_cut_by_a_jump { 10_000 } else { 2 + truly / 200 }
    };
    (placed.iter().zip(commands).filter(is_off).count(), fit)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_steady_clock_keeps_durations_exactly(seed: u64, batch in 1..50_usize) {
        let samples: Vec<_> = run(&STEADY, seed, batch, 1_000_000).into_iter().map(|(sample, _)| sample).collect();
        let (placed, fit) = place(&samples);
        assert_eq!(fit, ClockFit { drift_ppm: 0.0, pieces: 1, shortened: 0 });
        for (times, sample) in placed.iter().zip(&samples) {
            assert_eq!(times.map(|time| time - times[0]), sample.device_ns.map(|time| time - sample.device_ns[0]));
        }
    }

    #[test]
    fn drift_is_found(seed: u64, batch in 1..50_usize, ppm in -1500.0..1500.0_f64) {
        let (off, fit) = misplaced(&run(&Device { drift: ppm / 1e6, ..STEADY }, seed, batch, 2_000_000_000));
        assert_eq!((off, fit.pieces, fit.shortened), (0, 1, 0));
        assert!((fit.drift_ppm - ppm).abs() < 2.0, "{fit:?}");
    }

    #[test]
    fn so_is_a_rate_that_is_plainly_wrong(seed: u64, batch in 1..50_usize, percent in -10.0..10.0) {
        let (off, _) = misplaced(&run(&Device { drift: percent / 100.0, ..STEADY }, seed, batch, 10_000_000));
        assert_eq!(off, 0);
    }

    #[test]
    fn jumps_are_followed(
        seed: u64,
        batch in 1..20_usize,
        ppm in -100.0..100.0,
        sizes in prop::collection::vec((10_000_000..5_000_000_000_i64, any::<bool>()), 1..4),
    ) {
        let jump = |(index, &(size, back)): (usize, &(i64, bool))| (0.2 + 0.3 * index as f64, if back { -size } else { size });
        let device = Device { drift: ppm / 1e6, jumps: sizes.iter().enumerate().map(jump).collect(), late_ns: 0 };
        let (off, fit) = misplaced(&run(&device, seed, batch, 1_000_000));
        assert_eq!((off, fit.pieces), (0, sizes.len() + 1));
    }

    #[test]
    fn a_driver_may_stamp_commands_after_their_calls(seed: u64, batch in 1..20_usize) {
        let samples: Vec<_> =
            run(&Device { late_ns: 200_000, ..STEADY }, seed, batch, 1_000_000).iter().map(|pair| pair.0).collect();
        assert_eq!(place(&samples).1, ClockFit { drift_ppm: 0.0, pieces: 1, shortened: 0 });
    }

    #[test]
    fn nonsense_stays_within_its_bounds(
        commands in prop::collection::vec((any::<[u64; 4]>(), 0..64_u32, any::<[u32; 3]>()), 1..40),
    ) {
        let sample = |&(times, shift, [start, call, wait]): &([u64; 4], u32, [u32; 3])| Sample {
            device_ns: times.map(|time| time >> shift),
            call: Span::new(start.into(), u64::from(start) + u64::from(call)),
            finished_ns: u64::from(start) + u64::from(wait),
        };
        place(&commands.iter().map(sample).collect::<Vec<_>>());
    }
}
