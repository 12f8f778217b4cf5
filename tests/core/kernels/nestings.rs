//! Random nestings of every kind of stage, held to the plain backpropagation behind `trace`.

use feedforward::Activation::*;
use feedforward::NetworkBuilder;
use feedforward::prelude::*;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::common::{Draw, Real, assert_close, for_all, in_both_types, on_threads, sparse, widen};

in_both_types!(passes_match_the_textbook, a_step_follows_the_gradient, bits_ignore_the_threads);

/// Around the sizes at which layouts and kernels change.
const WIDTHS: [usize; 9] = [3, 4, 7, 16, 17, 33, 64, 70, 128];
const ROWS: [usize; 10] = [1, 2, 5, 11, 16, 31, 49, 64, 100, 300];
/// Without a kink, at which `f32` could take the other branch than `f64`.
const SMOOTH: [Activation; 7] = [Linear, Linear, Tanh, Gelu, Sigmoid, Softmax, LogSoftmax];

fn pick<V: Copy>(draw: &mut Draw, choices: &[V]) -> V {
    *choices.choose(&mut draw.0).unwrap()
}

fn activation<T: Real>(draw: &mut Draw) -> Activation {
    if size_of::<T>() == 8 && draw.0.random_bool(0.4) { Relu } else { pick(draw, &SMOOTH) }
}

/// Adds some stages that start and end `width` wide.
fn stages<T: Real>(
    mut net: NetworkBuilder<T>,
    width: usize,
    depth: usize,
    draw: &mut Draw,
) -> NetworkBuilder<T> {
    for _ in 0..draw.0.random_range(1..4) {
        net = match draw.0.random_range(0..if depth > 0 { 9 } else { 7 }) {
            0 => net.layer_norm_with(0.1),
            1 => net.activation(activation::<T>(draw)),
            2 => net.standardize(&draw.list(width), &(draw.list::<T>(width) + T::narrow(2.))),
            3 => net.layer(width, activation::<T>(draw)),
            4 => net
                .layer(pick(draw, &WIDTHS), activation::<T>(draw))
                .layer(width, activation::<T>(draw)),
            5 => net.fourier_features(pick(draw, &WIDTHS), 0.02).layer(width, Tanh),
            6 => net.periodic_features(&[(1, 9.)], 2).layer(width, Tanh),
            _ => net.residual(|block| stages(block, width, depth - 1, draw)),
        };
    }
    net
}

struct Problem<T: Real> {
    net: Network<T>,
    x: Array2<T>,
    y: Array2<T>,
    loss: Loss,
}

fn problem<T: Real>(seed: u64) -> Problem<T> {
    let draw = &mut Draw::new(seed);
    let [inputs, hidden, outputs] = [(); 3].map(|()| pick(draw, &WIDTHS));
    let mut net = Network::builder(inputs).seed(seed);
    if draw.0.random_bool(0.5) {
        net = stages(net, inputs, 1, draw);
    }
    net = stages(net.layer(hidden, activation::<T>(draw)), hidden, 3, draw).layer(outputs, Linear);
    if draw.0.random_bool(0.3) {
        net = stages(net, outputs, 1, draw);
    }
    let loss = pick(draw, &[Loss::MeanSquaredError, Loss::CrossEntropy]);
    let mut net =
        (if loss == Loss::CrossEntropy { net.activation(Softmax) } else { net }).build().unwrap();
    let moved = net.parameters() + draw.list::<T>(net.parameter_count()) * T::narrow(0.1);
    net.set_parameters(&moved).unwrap();
    let rows = pick(draw, &ROWS);
    let x = draw.matrix::<T>(rows, inputs).mapv(|value| value.max(T::zero()));
    Problem { net, x, y: draw.matrix::<T>(rows, outputs).abs() / T::narrow(outputs as f64), loss }
}

/// Rounding adds up over as many as fifty stages, some of which divide by a small deviation.
fn tolerance<T: Real>() -> f64 {
    if size_of::<T>() == 8 { T::TOLERANCE } else { 1e-4 }
}

fn passes_match_the_textbook<T: Real>() {
    for_all(60, 0..u64::MAX, |seed| {
        let Problem { net, x, y, loss } = problem::<T>(seed);
        let (wide, wide_x) = (net.cast::<f64>().unwrap(), widen(&x));
        let trace = wide.trace(&wide_x, &widen(&y), loss).unwrap();
        let close = |what: &str, found: &[T], wanted: &[f64]| {
            assert_close(&format!("{what} of\n{net}\n"), found, wanted, tolerance::<T>());
        };
        for gradient in [net.gradient(&x, &y, loss), net.gradient(&sparse(&x), &y, loss)] {
            close("gradient", &gradient.unwrap().1.to_vec(), &trace.gradient.to_vec());
        }

        // A last layer of identity shows the textbook's outputs, and a first one its input errors.
        let (outputs, input_errors) = framed_trace(&wide, &wide_x, &widen(&y));
        let (flat, mut tape) =
            (|values: &Array2<T>| Vec::from_iter(values.iter().copied()), Tape::new());
        close("outputs", &flat(&net.predict(&x).unwrap()), &outputs);
        close("sparse outputs", &flat(&net.predict(&sparse(&x)).unwrap()), &outputs);
        let first = x.row(0).to_vec();
        close(
            "one row",
            net.predict_row(&first, &mut net.workspace()).unwrap(),
            &outputs[..net.outputs()],
        );
        let errors = &y - &net.forward(&x, &mut tape).unwrap();
        let by_inputs = net.backpropagate(&mut tape, &errors, None).unwrap().by_inputs().unwrap();
        close("input errors", &flat(&by_inputs.to_owned()), &input_errors);
        let through_jacobian = errors.row(0).dot(&net.jacobian(&first).unwrap());
        close("jacobian", &through_jacobian.to_vec(), &input_errors[..net.inputs()]);
        Ok(())
    });
}

/// The outputs, and the errors of the inputs under `HalfSquaredError`, from `trace`.
fn framed_trace(net: &Network<f64>, x: &Array2<f64>, y: &Array2<f64>) -> (Vec<f64>, Vec<f64>) {
    let identity = |units| {
        let layer = Layer::from_weights(&Array2::<f64>::eye(units), &Array1::zeros(units), Linear);
        serde_json::to_value(layer.unwrap()).unwrap()
    };
    let mut form = serde_json::to_value(net).unwrap();
    let ends = [
        ("layers", [net.inputs(), net.outputs()].map(identity)),
        ("stages", ["Dense"; 2].map(Into::into)),
    ];
    for (key, [first, last]) in ends {
        if let Some(list) = form[key].as_array_mut() {
            list.insert(0, first);
            list.push(last);
        }
    }
    let framed: Network<f64> = serde_json::from_value(form).unwrap();
    let layers = framed.trace(x, y, Loss::HalfSquaredError).unwrap().layers;
    let flat = |values: &Array2<f64>| values.iter().copied().collect();
    (flat(&layers[layers.len() - 1].outputs), flat(&layers[0].errors))
}

fn a_step_follows_the_gradient<T: Real>() {
    for_all(40, 0..u64::MAX, |seed| {
        let Problem { net, x, y, loss } = problem::<T>(seed);
        let trace = net.cast::<f64>().unwrap().trace(&widen(&x), &widen(&y), loss).unwrap();
        let wanted = widen(&net.parameters()) - trace.gradient * 0.5;
        let trainer = Backprop::new(Sgd::new(0.5)).loss(loss);
        let (mut dense, mut lazy) = (net.clone(), net.clone());
        trainer.clone().step(&mut dense, &x, &y).unwrap();
        trainer.clone().step(&mut lazy, &sparse(&x), &y).unwrap();
        for stepped in [dense, lazy] {
            assert_close(&format!("\n{net}\n"), &stepped.parameters(), &wanted, tolerance::<T>());
        }
        Ok(())
    });
}

fn bits_ignore_the_threads<T: Real>() {
    let start = Network::<T>::builder(300)
        .layer(200, Relu)
        .residual(|block| block.layer_norm().layer(200, Relu).dropout(0.2))
        .residual(|block| block.layer_norm().layer(200, Relu))
        .layer(3, Softmax)
        .seed(0)
        .build()
        .unwrap();
    let draw = &mut Draw::new(0);
    let (x, labels) =
        (draw.matrix::<T>(700, 300).mapv(|value| value.max(T::zero())), draw.labels(700, 3));
    let work = || {
        let (mut net, mut gradient) = (start.clone(), Gradient::new());
        for rows in [75, 700] {
            let mut trainer = Backprop::new(Adam::new(0.01)).batch_size(rows).epochs(1).seed(1);
            trainer.fit(&mut net, &x, &labels).unwrap();
            trainer.fit(&mut net, &sparse(&x), &labels).unwrap();
        }
        let mut tape = Tape::new().seed(2).threads(16);
        let outputs = net.forward(&x, &mut tape).unwrap().to_owned();
        net.backpropagate(&mut tape, &outputs, &mut gradient).unwrap();
        (net.predict(&x).unwrap(), net, gradient.to_array())
    };
    let alone = on_threads(1, work);
    assert!([2, 5].into_iter().all(|threads| on_threads(threads, work) == alone));
}
