//! A run that is interrupted ends as one that was not.

use std::fmt::Debug;

use feedforward::prelude::*;
use feedforward::{Fit, Result, Resumable};

use crate::common::*;

fn network<T: Float>() -> Network<T> {
    let layers =
        [sloped_and_pruned(layer(3, 20, Activation::Sigmoid)), layer(20, 2, Activation::Linear)];
    Network::from_layers(layers).unwrap()
}

/// Interrupts a run after each of its epochs in turn. The targets are noise, so patience runs out.
fn assert_resumes<R: Resumable<T> + Debug, T: Float>(
    trainer: R,
    run: impl Fn(Fit<R, Network<T>, T>) -> Result<History>,
) -> History {
    let (x, y, held_x, held_y) =
        (random(30, 3, 0), random(30, 2, 1), random(9, 3, 2), random(9, 2, 3));
    let (folder, path) = scratch();
    let copy = |epoch: usize| folder.path().join(epoch.to_string());
    let mut whole = Checkpoint::new(trainer, network());
    let fit = whole.resume(&x, &y).validation(&held_x, &held_y).observer(Autosave::new(&path));
    let history = run(fit.on_epoch(|epoch| {
        std::fs::rename(&path, copy(epoch.number)).unwrap();
        Control::Continue
    }));
    let history = history.unwrap();
    for epoch in 1..=history.epochs() {
        let mut resumed = Checkpoint::<R, T>::load(copy(epoch)).unwrap();
        assert_eq!(resumed.history().losses, history.losses[..epoch]);
        let rest = run(resumed.resume(&x, &y).validation(&held_x, &held_y));
        assert_eq!(rest.unwrap(), history, "from epoch {epoch}");
        assert_eq!(resumed, whole, "from epoch {epoch}");
    }
    history
}

#[test]
fn backprop_resumes_under_every_optimizer() {
    let cosine = Schedule::Cosine { epochs: 6, warm_up: 0.2 };
    let plateau = Schedule::ReduceOnPlateau { patience: 0, factor: 0.5 };
    for trainer in [
        Backprop::<f32>::new(Sgd::new(0.01)).batch_size(1),
        Backprop::new(Sgd::new(0.05).momentum(0.9)).batch_size(7).schedule(plateau),
        Backprop::new(AdamW::new(0.05)).batch_size(16).dropout(0.2).schedule(cosine),
        Backprop::new(RmsProp::new(0.01)).freeze([0]),
        Backprop::new(Rprop::new(0.01)),
    ] {
        assert_eq!(assert_resumes(trainer.seed(0).epochs(6), |fit| fit.run()).epochs(), 6);
    }
}

#[test]
fn patience_and_the_best_weights_resume() {
    let trainer = Backprop::<f64>::new(Adam::new(0.3)).batch_size(8).seed(0).patience(4);
    assert_eq!(assert_resumes(trainer, |fit| fit.run()).stop_reason, StopReason::Patience);
}

#[test]
fn the_solvers_resume() {
    let history = assert_resumes::<_, f32>(Lbfgs::new().memory(3).patience(5), |fit| fit.run());
    assert_eq!(history.stop_reason, StopReason::Patience);
    #[cfg(feature = "linalg")]
    assert_resumes::<_, f64>(LevenbergMarquardt::new().epochs(6), |fit| fit.run());
}

#[test]
fn a_refused_run_keeps_its_progress() {
    let ((_folder, path), x, y) = (scratch(), random::<f32>(9, 3, 0), random(9, 2, 1));
    let mut run = Checkpoint::new(Backprop::new(Adam::new(0.1)).epochs(7), network());
    run.resume(&x, &y).observer(Autosave::new(&path).every(3)).run().unwrap();
    assert_eq!(run.history().epochs(), 0);

    let mut loaded = Checkpoint::<Backprop>::load(&path).unwrap();
    assert_refused(loaded.resume(&y, &y).run(), "input columns");
    assert_eq!(loaded.history().epochs(), 6);
    loaded.save(&path).unwrap();
    assert_eq!(Checkpoint::load(&path).unwrap(), loaded);
    assert_refused(Checkpoint::<Lbfgs>::load(&path), "found Backprop, wanted Lbfgs");
}

#[test]
fn what_cannot_be_saved_is_an_error() {
    let ((folder, path), x, y) = (scratch(), random::<f32>(9, 3, 0), random(9, 2, 1));
    let mut run = Checkpoint::new(Backprop::new(Sgd::new(0.1)), network());
    assert_refused(run.resume(&x, &y).observer(Autosave::new(&path).every(0)).run(), "found 0");
    let nowhere = Autosave::new(folder.path().join("absent/run"));
    assert_refused(run.resume(&x, &y).observer(nowhere).run(), "absent");
    run.trainer = run.trainer.clip_gradient(f64::NAN);
    assert_refused(run.save(&path), "not finite");
    assert!(!path.exists());
}
