//! Derivatives by the inputs, and gradients through them, against PyTorch's. The fixture is from
//! `scripts/derivative_fixtures.py`.

use approx::assert_relative_eq;
use feedforward::Activation::*;
use feedforward::Derivative::*;
use feedforward::prelude::*;
use feedforward::{NetworkBuilder, Point};
use serde_json::{Value as Json, from_value};

use crate::shared::noise;

const SMOOTH: [Activation; 13] = [
    Linear,
    Sigmoid,
    Tanh,
    Elu(1.),
    Silu,
    Gelu,
    GeluTanh,
    Softplus,
    Sine,
    Mish,
    Exp,
    Softmax,
    LogSoftmax,
];
const KINKED: [Activation; 6] =
    [Relu, LeakyRelu(0.1), Elu(0.5), Selu, Clamp(-0.5, 0.5), SquaredClamp(0., 1.)];

fn plain(activation: Activation) -> NetworkBuilder<f64> {
    Network::builder(3).layer(4, activation).layer(3, activation).layer(2, Linear)
}

fn builders() -> impl Iterator<Item = (String, NetworkBuilder<f64>)> {
    let start = || Network::builder(3);
    let blocks = start()
        .standardize(&[1., 0., -1.], &[2., 0.5, 4.])
        .layer(5, Tanh)
        .residual(|block| {
            block
                .layer_norm()
                .layer(5, Silu)
                .residual(|inner| inner.activation(Tanh).layer(5, Sine))
        })
        .layer_norm_with(0.1)
        .activation(Gelu);
    let periodic = |builder: NetworkBuilder<f64>| builder.periodic_features(&[(1, 3.)], 2);
    let staged = [
        ("blocks", blocks.layer(2, Linear)),
        ("norm first", start().residual(|block| block.layer_norm()).layer(2, Sigmoid)),
        ("periodic", periodic(periodic(start()).layer(3, Tanh)).layer(2, Linear)),
        ("slopes", start().layer(19, Tanh).layer(2, Linear)),
    ];
    let chains = SMOOTH.into_iter().chain(KINKED).map(|each| (each.to_string(), plain(each)));
    chains.chain(staged.map(|(name, builder)| (name.into(), builder)))
}

fn list(values: &Json) -> Array1<f64> {
    from_value::<Vec<f64>>(values.clone()).unwrap().into()
}

/// Calls `check` with the points, each network, and PyTorch's figures for it.
fn each_case(check: impl Fn(&Array2<f64>, Network<f64>, &Json)) {
    let fixture: Json = serde_json::from_str(include_str!("../fixtures/derivatives.json")).unwrap();
    let x = Array2::from(from_value::<Vec<[f64; 3]>>(fixture["x"].clone()).unwrap());
    for (name, builder) in builders() {
        println!("{name}");
        let mut net = builder.coefficients(&[0.7, -0.4]).build().unwrap();
        net.set_parameters(&list(&fixture["cases"][&name]["parameters"])).unwrap();
        if name == "slopes" {
            net.set_slopes(0, &(Array1::range(1., 20., 1.) / 8.)).unwrap();
        }
        check(&x, net, &fixture["cases"][&name]);
    }
}

#[test]
fn derivatives_and_hessians_match_pytorch() {
    each_case(|x, net, case| {
        // The fixture has the last two rows, which lie in a second group of points.
        let check = |derivative, wanted: Array2<f64>| {
            let found = net.derivatives(x, &[derivative]).unwrap().remove(0);
            assert_relative_eq!(
                found.select(Axis(0), &[17, 18]),
                wanted,
                epsilon = 1e-11,
                max_relative = 1e-11
            );
            let narrow =
                net.cast::<f32>().unwrap().derivatives(&x.mapv(|x| x as f32), &[derivative]);
            assert_relative_eq!(
                narrow.unwrap()[0].mapv(f64::from),
                found,
                epsilon = 1e-3,
                max_relative = 1e-3
            );
        };
        check(Value, list(&case["values"]).into_shape_with_order((2, 2)).unwrap());
        let first = list(&case["first"]).into_shape_with_order((2, 2, 3)).unwrap();
        (0..3).for_each(|input| check(First(input), first.index_axis(Axis(2), input).to_owned()));
        let row = x.row(18).to_vec();
        assert_relative_eq!(
            net.jacobian(&row).unwrap(),
            first.index_axis(Axis(0), 1),
            epsilon = 1e-11
        );
        let outputs = net.predict_row(&row, &mut net.workspace()).unwrap().to_vec();
        assert_relative_eq!(outputs[1], list(&case["values"])[3], epsilon = 1e-11);
        if case["second"].is_null() {
            return;
        }
        let second = list(&case["second"]).into_shape_with_order((2, 2, 3, 3)).unwrap();
        let pair =
            |a, b| Array2::from_shape_fn((2, 2), |(row, output)| second[[row, output, a, b]]);
        check(Second(2, 0), pair(2, 0));
        check(Second(1, 1), pair(1, 1));
        check(Laplacian, pair(0, 0) + pair(1, 1) + pair(2, 2));
        check(LaplacianOver(1, 3), pair(1, 1) + pair(2, 2));
        let hessian = net.hessian(&x.row(18).to_vec()).unwrap();
        assert_relative_eq!(
            hessian,
            second.index_axis(Axis(0), 1),
            epsilon = 1e-11,
            max_relative = 1e-11
        );
    });
}

/// The expression reads more quantities than one of its numbers has slopes for.
#[test]
fn gradients_through_derivatives_match_pytorch() {
    each_case(|x, mut net, case| {
        let is_smooth = !case["second"].is_null();
        let system = |p: Point| {
            let (u, v) = (p.output(0), p.output(1));
            let mut a = p.coefficient(0) * u.value() * v.first(0) - p.input(0).sin()
                + u.first(2) / (2. + v.value().powi(2));
            let mut b = (p.coefficient(1) * v.value()).tanh() + u.first(1) * v.first(2);
            if is_smooth {
                a += u.laplacian() * v.first(1);
                b += v.second(0, 2) * u.value() + v.laplacian_over(1..3) - u.second(1, 1);
            }
            [a, b]
        };
        let few = x.select(Axis(0), &[0, 1, 2, 3, 4]);
        let measured =
            Condition::at(&few, |p| p.output(0).value() - p.data(0)).data(&few.column(1));
        // Both coefficients have a unit of ½, so a step moves them by a quarter of their gradient.
        let learned = |net: &Network<f64>| {
            let coefficients = net.coefficients().iter().map(|value| 4. * value);
            Array1::from_iter(net.parameters().into_iter().chain(coefficients))
        };

        let before = learned(&net);
        let mut descent = Backprop::new(Sgd::new(1.)).full_batch().epochs(1);
        let history =
            descent.solve(&mut net, &[Condition::at(x, system), measured.weight(3.)]).unwrap();
        assert_relative_eq!(
            history.final_loss(),
            case["loss"].as_f64().unwrap(),
            max_relative = 1e-11
        );
        assert_relative_eq!(
            before - learned(&net),
            list(&case["gradient"]),
            epsilon = 1e-11,
            max_relative = 1e-11
        );
    });
}

/// Layers of these widths have gaps between their lines, and their products go in blocks.
#[test]
fn the_gradient_of_wide_layers_matches_a_central_difference() {
    let hidden = Network::<f64>::builder(3).layer(128, Tanh).layer(330, Sine).layer(128, Silu);
    let (first, x) =
        (hidden.layer(3, Tanh).layer(1, Linear).seed(0).build().unwrap(), noise(5, 3, 0));
    let mut net = first.clone();
    let conditions = [Condition::at(&x, |p| p.laplacian() - 1.)];
    Backprop::new(Sgd::new(1.)).epochs(1).solve(&mut net, &conditions).unwrap();
    let gradient = first.parameters() - net.parameters();

    let direction = noise(1, gradient.len(), 1).remove_axis(Axis(0));
    let [above, below] = [1e-7, -1e-7].map(|length| {
        net.set_parameters(&(first.parameters() + &direction * length)).unwrap();
        (net.derivatives(&x, &[Laplacian]).unwrap().remove(0) - 1.).pow2().mean().unwrap()
    });
    assert_relative_eq!(gradient.dot(&direction), (above - below) / 2e-7, max_relative = 1e-6);
}

/// For u = exp(w·x), the Hessian is u w wᵀ.
#[test]
fn many_inputs_and_rows_match_a_formula() {
    let (w, x) = (noise(1, 9, 0), noise(700, 9, 1));
    let net = Network::from_layers([Layer::from_weights(&w, &array![0.], Exp).unwrap()]).unwrap();
    let u = x.dot(&w.t()).exp();
    let found = net.derivatives(&x, &[Laplacian, First(4), Laplacian]).unwrap();
    assert_relative_eq!(found[0], &u * w.pow2().sum(), max_relative = 1e-13);
    assert_relative_eq!(found[1], &u * w[[0, 4]], max_relative = 1e-13);
    assert_eq!(found[0], found[2]);
    let hessian = net.hessian(&x.row(0).to_vec()).unwrap().remove_axis(Axis(0));
    assert_relative_eq!(hessian, w.t().dot(&w) * u[[0, 0]], max_relative = 1e-13);
}

#[test]
fn what_cannot_be_differentiated_is_refused_with_the_reason() {
    let refusal = |activation, derivative| {
        let net = plain(activation).build().unwrap();
        net.derivatives(&[[0.; 3]], &[derivative]).unwrap_err().to_string()
    };
    for kinked in KINKED {
        let words =
            format!("layer 0 is {kinked}, whose slope jumps, so a second derivative would miss");
        assert!(refusal(kinked, Laplacian).starts_with(&words));
        assert!(plain(kinked).build().unwrap().hessian(&[0.; 3]).is_err());
    }
    let own = Activation::custom("cube", |s| s * s * s, |s| 3. * s * s);
    assert!(refusal(own, Second(0, 0)).contains("only the first derivative is known"));
    assert!(refusal(Step, First(0)).contains("no derivative"));
    assert_eq!(refusal(Tanh, Second(0, 3)), "invalid input: found 3, wanted an index below 3");
    assert!(
        refusal(Tanh, LaplacianOver(2, 2)).contains("found 2..2, wanted one or more within 0..3")
    );
}

#[test]
fn fourier_features_are_pairs_of_waves_at_the_given_scale() {
    let net = Network::<f64>::builder(1).fourier_features(400, 3.).layer(800, Linear).seed(0);
    let mut net = net.build().unwrap();
    net.set_weights(0, &Array2::eye(800)).unwrap();
    let found = net.derivatives(&[[0.]], &[Value, First(0)]).unwrap();
    let wanted = Array2::from_shape_fn((1, 800), |(_, unit)| f64::from(unit >= 400));
    assert_relative_eq!(found[0], wanted, epsilon = 1e-15);
    let cycles = (found[1].pow2().sum() / 400.).sqrt() / std::f64::consts::TAU;
    assert_relative_eq!(cycles, 3., max_relative = 0.1);

    let refusal = |periods: &[(usize, f64)], harmonics| {
        let builder = Network::<f32>::builder(2).periodic_features(periods, harmonics);
        builder.layer(1, Linear).build().unwrap_err().to_string()
    };
    assert!(refusal(&[(2, 1.)], 1).contains("periodic input: found 2, wanted an index below 2"));
    assert!(refusal(&[(0, 1.), (0, 2.)], 1).contains("input 0 has two periods"));
    assert!(refusal(&[(0, 0.)], 1).contains("period: found 0.0"));
    assert!(refusal(&[(0, 1.)], 0).contains("number of frequencies: found 0"));
    assert!(refusal(&[(0, 1.)], usize::MAX).contains("too large"));
}
