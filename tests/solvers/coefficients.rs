//! The units in which unknown coefficients are learned, and coefficients that are not read.

use std::f64::consts::PI;

use approx::assert_relative_eq;
use feedforward::Point;
use feedforward::prelude::*;

use crate::shared::linear_net;

/// A rod of 0.5 metres cools for 600 seconds, with a diffusivity of 1e-4 m²/s.
#[test]
fn a_diffusivity_in_si_units_is_found() {
    let points = scattered_points(48, &[0.0..=0.5, 0.0..=600.]).unwrap();
    let kelvins = points.map_axis(Axis(1), |at| {
        290. + 80. * (2. * PI * at[0]).sin() * (-1e-4 * 4. * PI * PI * at[1]).exp()
    });
    let conditions = [
        Condition::at(&points, |p| 600. * (p.first(1) - p.coefficient(0) * p.second(0, 0))),
        Condition::values(&points, &kelvins),
    ];
    let builder = Network::<f64>::builder(2)
        .standardize(&[0.25, 300.], &[0.25, 300.])
        .layer(12, Activation::Tanh)
        .layer(1, Activation::Linear)
        .unstandardize(&[330.], &[40.]);
    let mut net = builder.coefficients(&[3e-4]).seed(0).build().unwrap();
    Lbfgs::new().solve(&mut net, &conditions).unwrap();
    assert_relative_eq!(net.coefficients()[0], 1e-4, max_relative = 0.05);
}

/// Adam's first step is as long as its rate, so it shows the unit of each of two coefficients.
fn units<T: Float>(mut net: Network<T>) -> Array1<f64> {
    let values = |net: &Network<T>| -> Array1<f64> {
        net.coefficients().iter().map(|value| value.to_f64().unwrap()).collect()
    };
    let before = values(&net);
    let pull = Condition::at(&[[0.]], |p| [0, 1].map(|index| p.coefficient(index) - 1e4));
    Backprop::new(Adam::new(1.)).epochs(1).solve(&mut net, &[pull]).unwrap();
    values(&net) - before
}

#[test]
fn a_unit_is_that_of_the_first_guess_wherever_the_network_goes() {
    let mut net = linear_net::<f64>(1);
    net.set_coefficients(&[-0.12, 0.]).unwrap();
    let away = Condition::at(&[[0.]], |p| [p.coefficient(0) - 5., p.coefficient(1) - 9.]);
    Lbfgs::new().solve(&mut net, &[away]).unwrap();
    let wanted = array![0.125, 1.];
    assert_relative_eq!(units(net.cast::<f32>().unwrap()), wanted, max_relative = 1e-4);

    let json = serde_json::to_string(&net).unwrap();
    assert_relative_eq!(units::<f64>(serde_json::from_str(&json).unwrap()), wanted, epsilon = 1e-6);
    for (bad, words) in [("[0.0,1.0]", "a power of two"), ("[1.0]", "found 1, wanted 2")] {
        let error = serde_json::from_str::<Network<f64>>(&json.replace("[0.125,1.0]", bad));
        assert!(error.unwrap_err().to_string().contains(words), "{words}");
    }
    #[cfg(feature = "safetensors")]
    {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("net");
        net.save(&path).unwrap();
        assert_relative_eq!(units::<f64>(Network::load(&path).unwrap()), wanted, epsilon = 1e-6);
    }

    net.set_coefficients(&[net.coefficients()[0], 60.]).unwrap();
    assert_relative_eq!(units(net), array![0.125, 64.], epsilon = 1e-6);
}

/// At the first weights, nothing tells coefficient 1, which is read later, from 2, which never is.
#[test]
fn a_coefficient_may_be_read_late_or_not_at_all() {
    let mut net = linear_net::<f64>(1);
    net.set_coefficients(&[1., 1., 7.]).unwrap();
    let residual = |p: Point| {
        let late = if p.value() > 0.5 { p.coefficient(1) - 1.1 } else { 0. * p.value() + 0.1 };
        [p.value() - 1., p.coefficient(0) - 2., late]
    };
    Lbfgs::new().solve(&mut net, &[Condition::at(&[[0.]], residual)]).unwrap();
    assert_relative_eq!(net.coefficients(), &[2., 1.1, 7.][..], epsilon = 1e-6);
}
