//! Training an ensemble: from checked data to the networks that are kept.

use std::time::Instant;

use ndarray::Array1;
use rand::Rng;

use super::batches::{Lesson, running_weights};
use super::cases::{Case, distinct_rows};
use super::embedding::{Bag, Statistics};
use super::ensemble::Ensemble;
use super::features::Features;
use super::holdout::{HeldOut, Holdout};
use super::link::Link;
use super::lockstep::{Lockstep, Networks};
use super::member::{Learner, Member};
use super::prediction::Reader;
use super::probability::log_shares;
use super::recipe::{Recipe, Task};
use super::rivals::Rivals;
use super::rows::{Answers, Examples};
use super::selection::Selection;
use super::settings::Settings;
use super::solver::Solver;
use super::style::focus_neurons;
use super::surgery::{adjust_outputs, insert_inputs};
use crate::check;
use crate::error::{Error, Result};
use crate::history::StopReason;
use crate::loss::Loss;
use crate::random::{Random, fresh_seed};
use crate::threads::worth;
use crate::train::epochs::{Aim, Run};
use crate::train::stop::{StopRules, check_clock};

/// The share of a time series that is held out. Less would show too little of how it drifts.
const LATEST_SHARE: f64 = 0.2;
/// A short one gives up to half its rows, to have enough for a 90% interval.
const FEWEST_LATEST: f64 = 10.5;

/// The checked data of a fit.
pub struct Data<'a> {
    pub training: &'a Examples<'a>,
    pub cases: Vec<Case>,
    pub validation: Option<(&'a Examples<'a>, Vec<Case>)>,
    /// Each training row's time, if the latest are to be held out.
    pub times: Option<&'a [f64]>,
}

impl Data<'_> {
    /// The [`Task::scarcity`] of these distinct rows.
    fn scarcity(&self, rows: &[usize]) -> f64 {
        let commonest = match &self.training.answers {
            Answers::Classes(classes) => {
                let mut counts = vec![0; classes.iter().max().map_or(0, |last| last + 1)];
                rows.iter().for_each(|&row| counts[classes[row]] += 1);
                counts.into_iter().max().unwrap_or(0)
            }
            Answers::Values(y) if y.iter().all(|&y| y == 0. || y == 1.) => {
                let yes = y
                    .columns()
                    .into_iter()
                    .map(|y| rows.iter().filter(|&&row| y[row] == 1.).count());
                yes.map(|yes| yes.max(rows.len() - yes)).min().unwrap_or(0)
            }
            Answers::Values(_) => 0,
        };
        let others = rows.len() - commonest;
        if others == 0 { 1. } else { (rows.len() as f64 / (4 * others) as f64).max(1.) }
    }

    /// The outputs that are best for a network that knows nothing, where those are not 0.
    fn base_outputs(&self, outputs: usize, loss: Loss) -> Vec<f64> {
        let weights = self.cases.iter().map(|case| (case.row(), f64::from(case.weight)));
        match (&self.training.answers, Link::of(loss)) {
            (Answers::Classes(classes), _) if loss == Loss::CrossEntropy => {
                log_shares(outputs, weights.map(|(row, weight)| (classes[row], weight)))
            }
            (Answers::Values(y), Link::Logit) => {
                let sums = weights.fold(Array1::from_elem(outputs, 0.5), |sums, (row, weight)| {
                    sums + y.row(row).mapv(|y| weight * f64::from(y))
                });
                sums.iter().map(|yes| (yes / (self.cases.len() as f64 + 1. - yes)).ln()).collect()
            }
            _ => vec![0.; outputs],
        }
    }
}

/// Trains an ensemble, whose outputs are not yet scaled back or calibrated. Gives the training
/// cases back, in another order.
pub fn train<'a>(
    settings: &Settings,
    data: Data<'a>,
    (outputs, loss): (usize, Loss),
    run: Run<(), Networks>,
) -> Result<(Ensemble, HeldOut<'a>, Vec<Case>)> {
    check_clock(settings.time_limit)?;
    let clock = settings.time_limit.map(|limit| (Instant::now(), limit));
    let (rows, columns) = (distinct_rows(&data.cases), data.training.x.dim().1);
    let (x, groups) =
        (data.training.x, data.cases.iter().map(|case| case.group as usize + 1).max().unwrap_or(0));
    let bags = Bag::all(
        data.training,
        &rows,
        Statistics::count(outputs),
        settings.solver == Solver::AdamW,
    );
    let inputs = columns + bags.iter().map(|bag| bag.width).sum::<usize>();
    let task = Task {
        rows: rows.len(),
        groups,
        scarcity: data.scarcity(&rows),
        inputs,
        measurements: x.measurements(),
        is_mixed: x.measurements() < columns,
        loss,
    };
    let recipe = Recipe::new(settings, task);
    let mut random = Random::new(settings.seed.unwrap_or_else(fresh_seed));
    let coded = Features { bags, ..Features::learn(x, &rows, recipe.coding) };
    drop(rows);
    let plain = coded.without_ramps();
    recipe.check_memory(coded.width(), outputs)?;
    let base = data.base_outputs(outputs, recipe.descent.loss);

    // Every fold has a member of each style, so that they are compared on the same rows.
    let Data { training, cases, validation, times } = data;
    let (styles, folds) = (recipe.styles.len(), recipe.members / recipe.styles.len());
    let share = if validation.is_some() { 0. } else { recipe.held_share };
    let times = times.filter(|_| share > 0.);
    let latest_share = (FEWEST_LATEST / cases.len() as f64).clamp(LATEST_SHARE, 0.5);
    let holdout = match times {
        Some(times) => {
            Holdout::latest(cases, times, settings.validation_fraction.unwrap_or(latest_share))?
        }
        None => Holdout::stratified(cases, &training.answers, (folds, share), &mut random),
    };
    let is_validated_apart = validation.is_some();
    let (examples, held) = validation.unwrap_or_else(|| (training, holdout.held().to_vec()));
    if settings.patience.is_some() && held.is_empty() {
        return Err(Error::Incompatible(
            "patience needs validation rows, and there are none".into(),
        ));
    }
    let patience = settings.patience.or((!held.is_empty()).then_some(usize::MAX));
    let is_open_ended = settings.epochs.is_none() && settings.patience.is_none();
    let may_give_up = is_open_ended && !held.is_empty() && settings.solver == Solver::AdamW;
    let mut rules = StopRules { patience, ..StopRules::after(recipe.epochs) };
    rules.validate(true)?;

    // The latest rows matter most to a forecast. So only scouts go without them.
    let scouts = if times.is_some() { styles } else { 0 };
    let count = settings.members.map_or(recipe.members.max(2 * scouts), |asked| asked + scouts);
    let running_weights = &running_weights(&holdout.cases);
    // Random logits are confident guesses, which a short run of AdamW never quite unlearns.
    let is_timid = settings.solver == Solver::AdamW && loss == Loss::CrossEntropy;
    let first_outputs = if is_timid { 0.1 } else { 1. };
    let (mut networks, mut members) = (Networks::new(), Vec::new());
    for member in 0..count {
        let fold =
            holdout.fold(if scouts > 0 { usize::from(member >= scouts) } else { member / styles });
        let style = recipe.styles[member % styles];
        let features = if style.ramps { &coded } else { &plain };
        let mut network =
            recipe.network(style, (features.width(), outputs), random.generator.next_u64())?;
        if style.focus > 0. {
            focus_neurons(&mut network, features, &mut random);
        }
        adjust_outputs(&mut network, |output| (first_outputs, base[output]))?;
        networks.push(network);
        let held = if is_validated_apart { 0..held.len() } else { fold.clone() };
        let lesson = Lesson {
            examples: training,
            features,
            cases: &holdout.cases,
            running_weights,
            held: fold,
        };
        let (learner, embeddings) =
            Learner::new(&settings.solver, (&recipe, style), lesson, outputs, &mut random)?;
        members.push(Member {
            learner,
            embeddings,
            features,
            style: member % styles,
            is_scout: member < scouts,
            outputs: check::zeros(held.len(), outputs)?,
            held,
            loss: Ok(0.),
            converged: false,
        });
    }

    let trained_share = 1. - holdout.fold(0).len() as f64 / holdout.cases.len() as f64;
    let lesson_rows = ((trained_share * task.rows as f64).round() as usize).max(1);
    let epoch_steps = match settings.solver {
        Solver::AdamW => lesson_rows.div_ceil(recipe.descent.batch_size),
        _ => 1,
    };
    let work = lesson_rows.saturating_mul(3 * networks[0].parameter_count() * networks.len());
    let held_out = HeldOut {
        examples,
        outputs: check::zeros(held.len(), outputs)?,
        cases: held,
        rivals: None,
        is_forecast: times.is_some(),
    };
    let mut state = Lockstep {
        readers: (0..worth(work, members.len())).map(|_| Reader::default()).collect(),
        members,
        selection: Selection::new(held_out, styles, recipe.descent.loss),
        descent: recipe.descent,
        early_dropout: recipe.early_dropout,
        epoch_steps,
        all_steps: epoch_steps as f64 * recipe.epochs as f64,
        taken: 0.,
        may_smooth: loss == Loss::CrossEntropy && settings.label_smoothing.is_none(),
        smooths: false,
        may_give_up,
        clock,
    };
    rules.time_limit = clock.map(|(start, limit)| limit.saturating_sub(start.elapsed()));
    // The epoch loop keeps the best networks, and this the embeddings that go with them.
    let (mut last, mut best) = (None, (f64::INFINITY, Vec::new()));
    let epoch = |_: &mut (), networks: &mut Networks| {
        let outcome = state.epoch(networks);
        if let Some(loss) = outcome.validation_loss.filter(|&loss| loss < best.0) {
            best = (loss, state.embeddings());
        }
        last = (state.taken >= state.all_steps).then(|| networks.clone());
        outcome
    };
    let mut history = run.repeat((&mut (), &mut networks), (rules, Aim::Descend), epoch);
    if let (Ok(history), true) = (&mut history, state.has_overfitted()) {
        history.stop_reason = StopReason::Patience;
    }
    let mut kept_epoch = history.as_ref().ok().and_then(|history| history.best_epoch);
    // Each fold alone overfits sooner than their mean does, so the held-out loss errs on the early side.
    // It is also blind to the floor that smoothing leaves under an earlier epoch's probabilities.
    let prefers_last = (count > 1 && !is_validated_apart) || state.smooths;
    if let (Ok(history), Some(last), true) = (&history, last, prefers_last)
        && state.selection.ended_well()
    {
        (networks, kept_epoch) = (last, Some(history.epochs()));
    } else {
        state.members.iter_mut().zip(best.1).for_each(|(member, best)| member.embeddings = best);
    }
    let ((blend, embeddings, mut held_out), history) = (state.finish(&mut networks)?, history?);

    let is_plain = networks.iter().all(|network| network.inputs() == plain.width());
    let features = if is_plain { plain } else { coded };
    for network in &mut networks {
        insert_inputs(network, network.inputs()..features.width())?;
    }
    if let Answers::Values(_) = training.answers {
        let (model, first) = ((&features, &networks[..], &embeddings[..]), holdout.fold(0));
        let folds = (holdout.folds(), blend.count());
        held_out.rivals = Rivals::new(model, folds, x, &holdout.cases[first])?;
    }
    let mut choices = Vec::new();
    if recipe.is_reduced {
        choices.push(format!(
            "made the networks fewer or narrower, to save memory on {columns} columns"
        ));
    }
    if task.rows < holdout.cases.len() {
        choices.push(format!(
            "took rows with the same features for copies, and so counted {} different rows",
            task.rows
        ));
    }
    if task.scarcity >= 2. && settings.solver == Solver::AdamW && settings.weight_decay.is_none() {
        choices.push(format!(
            "decayed the weights by {:.2}, as nearly all rows are of one class",
            recipe.descent.weight_decay
        ));
    }
    if let pairs @ 1.. = features.bags.iter().filter(|bag| bag.pair.is_some()).count() {
        choices.push(format!(
            "counted the targets of {pairs} pair{} of columns of categories",
            if pairs == 1 { "" } else { "s" }
        ));
    }
    if times.is_some() {
        choices.push(format!(
            "validated on the latest {} rows, and learned from all",
            held_out.cases.len()
        ));
    }
    if let Some(epoch) = kept_epoch {
        let kept =
            recipe.styles.iter().enumerate().filter(|&(style, _)| styles > 1 && blend.has(style));
        let kept: String = kept.map(|(_, style)| format!(", the {} style", style.name)).collect();
        choices.push(format!("kept epoch {epoch} of {}{kept}", history.epochs()));
    }
    let ensemble = Ensemble::new(features, networks, recipe.descent, history, random.seed);
    Ok((Ensemble { choices, embeddings, ..ensemble }, held_out, holdout.cases))
}
