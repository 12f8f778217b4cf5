//! Optimizers, schedules, histories, and trainers in the middle of their work.

use std::time::Duration;

use feedforward::prelude::*;
use feedforward::{Optimizer, Result};

use super::harness::Frozen;
use super::{data, going_on, layer, network, numbers};

const HOUR: Duration = Duration::from_millis(3_600_500);

fn settings(frozen: &mut Frozen) -> Result<()> {
    let optimizers = (
        Sgd::new(0.5).momentum(0.75).nesterov(),
        Adam::new(0.25).betas(0.5, 0.75).epsilon(0.125),
        AdamW::new(0.25).weight_decay(2.).betas(0.5, 0.75).epsilon(0.125),
        RmsProp::new(0.25).alpha(0.5).epsilon(0.125),
        Rprop::new(0.25).factors(0.75, 1.5).step_limits(0.125, 4.),
    );
    frozen.equal("each optimizer", optimizers);
    let (a, b, c, d, e) = optimizers;
    frozen.equal::<[Optimizer; 5]>("Optimizer", [a.into(), b.into(), c.into(), d.into(), e.into()]);
    frozen.equal("schedules", schedules());
    let reasons = {
        use StopReason::*;
        let ordinary = [Epochs, TargetLoss, TimeLimit, Observer, Patience, Converged];
        [&ordinary[..], &[NotConverged, Worsened, Diverged]].concat()
    };
    frozen.equal("stop reasons", reasons);

    let (x, y) = data::<f64>();
    let history = || {
        let mut trainer = Backprop::new(Sgd::new(0.5)).full_batch().epochs(3).patience(5);
        trainer.prepare(&mut network(Activation::Linear), &x, &y).validation(&x, &y).run()
    };
    frozen.case("History", history, |history| {
        assert_eq!(history.stop_reason, StopReason::Epochs);
        let best = history.best_epoch.unwrap() as f64;
        Ok([history.losses, history.validation_losses, vec![best]].concat())
    });
    let solved = || {
        let ones = Condition::at(&x, |p| p.output(0).value() - 1.).redraw(2, 1);
        Backprop::new(Sgd::new(0.1))
            .epochs(2)
            .seed(0)
            .solve(&mut network::<f64>(Activation::Linear), &[ones])
    };
    frozen.case("History of conditions", solved, |history| {
        assert_eq!(history.conditions[0].drawn.len(), 2);
        Ok(history.conditions[0].losses.clone())
    });
    Ok(())
}

fn schedules() -> [Schedule; 5] {
    [
        Schedule::Constant,
        Schedule::Step { every: 2, factor: 0.5 },
        Schedule::Exponential(0.75),
        Schedule::Cosine { epochs: 8, warm_up: 0.25 },
        Schedule::ReduceOnPlateau { patience: 1, factor: 0.5 },
    ]
}

fn backprop(frozen: &mut Frozen) {
    let [_, step, exponential, cosine, plateau] = schedules();
    let (x, y) = data::<f64>();
    for (name, trainer) in [
        ("Sgd", Backprop::new(Sgd::new(0.1).momentum(0.5).nesterov()).schedule(step).batch_size(5)),
        ("Sgd with decay", Backprop::new(Sgd::new(0.1)).forgetting(0.01).batch_size(1)),
        ("Adam", Backprop::new(Adam::new(0.1)).schedule(cosine).batch_size(4).dropout(0.25)),
        ("Adam with decay", Backprop::new(Adam::new(0.1)).forgetting(0.01).shuffle(false)),
        ("AdamW", Backprop::new(AdamW::new(0.1)).schedule(exponential).l1(0.01).l2(0.02)),
        ("AdamW with decay", Backprop::new(AdamW::new(0.1).weight_decay(0.5)).forgetting(0.01)),
        ("RmsProp", Backprop::new(RmsProp::new(0.3)).schedule(plateau).loss(Loss::Huber(0.5))),
        ("Rprop", Backprop::new(Rprop::new(0.1)).freeze([0]).threads(2).time_limit(HOUR)),
    ] {
        going_on!(
            frozen,
            &format!("Backprop, {name}"),
            (trainer.epochs(3).seed(1), network(Activation::Linear)),
            |trainer, net| trainer.fit(&mut net, &x, &y),
            net.parameters()
        );
    }
    let (x, labels) = (data::<f32>().0, [0, 1, 1, 0, 1, 0, 0, 0, 1, 1, 0, 1]);
    let trainer = Backprop::new(Adam::new(0.1)).label_smoothing(0.125).clip_gradient(0.25);
    going_on!(
        frozen,
        "Backprop, f32",
        (trainer.full_batch().target_loss(0.001).epochs(2).seed(2), network(Activation::Softmax)),
        |trainer, net| trainer.fit(&mut net, &x, &labels),
        net.parameters()
    );
}

fn solvers(frozen: &mut Frozen) {
    let (x, y) = data::<f64>();
    let lbfgs = Lbfgs::new().loss(Loss::MeanSquaredError).memory(2).l2(0.01).threads(1);
    going_on!(
        frozen,
        "Lbfgs",
        (lbfgs.epochs(2), network(Activation::Linear)),
        |trainer, net| trainer.fit(&mut net, &x, &y),
        net.parameters()
    );
    for (name, trainer) in [
        ("LevenbergMarquardt", LevenbergMarquardt::new().l2(0.01)),
        ("LevenbergMarquardt, Bayesian", LevenbergMarquardt::new().bayesian_regularization(true)),
    ] {
        going_on!(
            frozen,
            name,
            (trainer.epochs(2), network(Activation::Linear)),
            |trainer, net| trainer.fit(&mut net, &x, &y),
            net.parameters()
        );
    }
}

/// Version 2 added the place within an epoch, and the run that was cut short.
fn unfinished(frozen: &mut Frozen) {
    let (x, y) = data::<f64>();
    let trainer = Backprop::new(Adam::new(0.1)).schedule(schedules()[3]).seed(1);
    going_on!(
        frozen,
        "Backprop, within an epoch",
        (trainer.clone().steps_per_epoch(3), network(Activation::Linear)),
        |trainer, net| trainer.step(&mut net, &x, &y).map(|_| History::default()),
        net.parameters()
    );

    let stopped = || {
        let (mut trainer, mut net) =
            (trainer.clone().epochs(8).patience(9), network(Activation::Linear));
        let stop =
            |epoch: &Epoch<_, _>| if epoch.number < 3 { Control::Continue } else { Control::Stop };
        trainer.prepare(&mut net, &x, &y).validation(&x, &-&y).on_epoch(stop).run()?;
        Ok((trainer, net))
    };
    let resumed = |mut run: Checkpoint<Backprop<f64>, f64>| {
        let history = run.resume(&x, &y).validation(&x, &-&y).run()?;
        Ok([history.losses, numbers(&run.network.parameters())].concat())
    };
    frozen.case("Backprop, stopped", stopped, |(trainer, net)| {
        resumed(Checkpoint::new(trainer, net))
    });
    let checkpoint = || stopped().map(|(trainer, net)| Checkpoint::new(trainer, net));
    frozen.file(
        "checkpoint",
        checkpoint,
        (|run, path| run.save(path), |path| Checkpoint::load(path)),
        resumed,
    );
}

fn rules(frozen: &mut Frozen) {
    let (x, y) = data::<f64>();
    let signs = y.mapv(|value| if value < 0. { -1. } else { 1. });
    let rule = PerceptronRule::new(0.25).pocket().fixed_threshold().shuffle(true);
    going_on!(
        frozen,
        "PerceptronRule",
        (rule.seed(3).epochs(2), layer(3, 2, Activation::Sign)),
        |rule, layer| rule.fit(&mut layer, &x, &signs),
        layer.weights()
    );
    for (name, rule) in [
        ("DeltaRule", DeltaRule::new(0.125).batch_size(5).shuffle(true)),
        ("DeltaRule, full batch", DeltaRule::new(0.125).full_batch().target_loss(0.001)),
    ] {
        going_on!(
            frozen,
            name,
            (rule.seed(4).epochs(2), layer(3, 2, Activation::Tanh)),
            |rule, layer| rule.fit(&mut layer, &x, &y),
            layer.weights()
        );
    }
    for (name, rule) in [
        ("HebbRule", HebbRule::new(0.125).forgetting(0.25)),
        ("HebbRule, Oja's", HebbRule::new(0.125).oja().shuffle(true)),
    ] {
        going_on!(
            frozen,
            name,
            (rule.seed(5).epochs(2), layer(3, 1, Activation::Linear)),
            |rule, layer| rule.fit(&mut layer, &x),
            layer.weights()
        );
    }
}

#[test]
fn fixtures() -> Result<()> {
    let mut frozen = Frozen::open("trainers");
    settings(&mut frozen)?;
    backprop(&mut frozen);
    solvers(&mut frozen);
    unfinished(&mut frozen);
    rules(&mut frozen);
    frozen.finish();
    Ok(())
}
