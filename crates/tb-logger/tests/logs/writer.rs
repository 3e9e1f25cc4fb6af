use std::thread;
use std::time::{Duration, Instant};

use tb_logger::{Audio, Embedding, Histogram, Image, PrCurve, Writer};
use tempfile::tempdir;

use crate::readback::{event_files, names, scalars};

#[test]
fn threads_lose_nothing_through_a_small_queue() {
    for size in [0, 2, 7, 1000] {
        let folder = tempdir().unwrap();
        let writer = &Writer::options().queue_size(size).create(folder.path()).unwrap();
        thread::scope(|scope| {
            for tag in ["a", "b", "c"] {
                scope.spawn(move || {
                    for step in 0..500 {
                        writer.add_scalar(tag, 1, step).unwrap();
                        if step % 37 == 0 {
                            writer.flush().unwrap();
                        }
                    }
                });
            }
        });
        writer.flush().unwrap();
        let all = scalars(folder.path());
        for tag in ["a", "b", "c"] {
            assert!(all.iter().filter(|point| point.0 == tag).map(|point| point.1).eq(0..500));
        }
    }
}

#[test]
fn the_interval_writes_without_a_flush() {
    let folder = tempdir().unwrap();
    let writer =
        Writer::options().flush_interval(Duration::from_millis(10)).create(folder.path()).unwrap();
    for count in 1..=2 {
        writer.add_scalar("a", 1, 0).unwrap();
        let start = Instant::now();
        while scalars(folder.path()).len() < count {
            assert!(start.elapsed().as_secs() < 60, "nothing was written");
            thread::sleep(Duration::from_millis(5));
        }
    }
}

#[test]
fn a_later_file_sorts_later() {
    let folder = tempdir().unwrap();
    for step in 0..12 {
        let writer = Writer::options().file_suffix(".x").create(folder.path()).unwrap();
        writer.add_scalar("a", 1, step).unwrap();
    }
    assert!(scalars(folder.path()).iter().map(|point| point.1).eq(0..12));
    assert!(event_files(folder.path()).iter().all(|file| file.extension().unwrap() == "x"));
}

#[test]
fn tags_cannot_leave_the_folder() {
    let folder = tempdir().unwrap();
    let run = folder.path().join("run");
    let writer = Writer::create(&run).unwrap();
    writer.add_scalars("g/h", [("/../../x", 1)], 0).unwrap();
    writer.add_embedding("..", &Embedding::new(&[1.0], 1).unwrap(), 3).unwrap();
    writer.flush().unwrap();
    assert_eq!(names(folder.path()), ["run"]);
    assert_eq!(names(&run.join("00003")), [".%2E"]);
    assert_eq!(scalars(&run.join("g_h_%2F..%2F..%2Fx")), [("g/h".into(), 0, 1.0)]);
    assert!(Writer::options().file_suffix("/x").create(&run).is_err());
}

#[test]
fn histograms_hold_any_range() {
    let buckets =
        |values: &[f64]| Vec::from_iter(Histogram::with_buckets(values, 2).unwrap().buckets());
    assert_eq!(buckets(&[0.0, 1.0, 4.0, f64::NAN, f64::INFINITY]), [(2.0, 2.0), (4.0, 1.0)]);
    assert_eq!(buckets(&[f64::MIN, f64::MAX]), [(0.0, 1.0), (f64::MAX, 1.0)]);
    assert_eq!(buckets(&[3.0, 3.0]), [(3.0, 2.0)]);
    assert_eq!(buckets(&[f64::NAN]), [(0.0, 0.0)]);
}

#[test]
fn shapes_that_do_not_fit_are_refused() {
    assert!(Histogram::new::<f32>(&[]).is_err());
    assert!(Image::from_pixels(2, 2, &[0; 5]).is_err());
    assert!(Image::from_planes(0, 0, &[]).is_err());
    assert!(Audio::new(&[0.0; 3], 2, 8000).is_err());
    assert!(Audio::new(&[], 0, 8000).is_err());
    assert!(PrCurve::new(&[true], &[]).is_err());
    assert!(PrCurve::new(&[true], &[f32::NAN]).is_err());
    assert!(Embedding::new(&[0.0; 3], 0).is_err());
    assert!(Embedding::new(&[0.0; 4], 2).unwrap().labels("a", [1]).is_err());
}

#[test]
fn many_series_hold_no_files_open_and_outlast_an_error() {
    let folder = tempdir().unwrap();
    let writer = Writer::create(folder.path()).unwrap();
    let log = |order: &mut dyn Iterator<Item = i32>, step| {
        writer.add_scalars("g", order.map(|n| (n.to_string(), n)), step).unwrap()
    };
    log(&mut (0..1500), 0);
    writer.flush().unwrap();
    if let Ok(open) = std::fs::read_dir("/proc/self/fd") {
        let targets = open.filter_map(|entry| std::fs::read_link(entry.ok()?.path()).ok());
        assert_eq!(targets.filter(|target| target.starts_with(folder.path())).count(), 1);
    }

    let (run, aside) = (folder.path().join("g_700"), folder.path().join("aside"));
    std::fs::rename(&run, &aside).unwrap();
    // The lost run goes last, or the thread might report it before all are queued.
    log(&mut (701..1500).chain(0..=700), 1);
    assert!(format!("{:?}", writer.flush().unwrap_err()).contains("g_700"));
    std::fs::rename(&aside, &run).unwrap();
    writer.sync().or_else(|_| writer.sync()).unwrap();
    for n in [0, 700, 1499] {
        let points = [0, 1].map(|step| ("g".to_owned(), step, n.into()));
        assert_eq!(scalars(&folder.path().join(format!("g_{n}"))), points);
    }
}
