//! The calls that outside programs are written against, with no more type annotations than here.

use feedforward::prelude::*;

#[test]
fn from_a_neuron_to_a_network() -> feedforward::Result<()> {
    let x = array![[0., 0.], [0., 1.], [1., 0.], [1., 1.]];
    let mut neuron = Perceptron::new(2);
    let history = PerceptronRule::new(0.1).fit(&mut neuron, &x, &array![0., 0., 0., 1.])?;
    assert_eq!(history.stop_reason, StopReason::Converged);
    let mut adaline = Adaline::new(2);
    DeltaRule::new(0.1).epochs(100).fit(&mut adaline, &x, &array![-1., 1., 1., 1.])?;
    assert_eq!(adaline.classify(&x)?, [0, 1, 1, 1]);
    HebbRule::new(0.2).fit(&mut Hebbian::new(2), &x)?;

    let y = array![[0.], [1.], [1.], [0.]];
    let mut net = Network::<f32>::builder(2)
        .layer(4, Activation::Tanh)
        .layer(1, Activation::Sigmoid)
        .seed(1)
        .build()?;
    let mut trainer =
        Backprop::new(Adam::new(0.05)).loss(Loss::MeanSquaredError).batch_size(4).epochs(500);
    let history = trainer.fit(&mut net, &x, &y)?;
    let outputs: Array2<f32> = net.predict(&x)?;
    assert_eq!(outputs.round(), y);
    let mut workspace = net.workspace();
    let output: &[f32] = net.predict_row(&[0., 1.], &mut workspace)?;
    approx::assert_abs_diff_eq!(output[0], outputs[[1, 0]], epsilon = 1e-6);

    let flat: Array1<f32> = net.parameters();
    net.set_parameters(&flat)?;
    let (loss, gradient): (f32, Array1<f32>) = net.gradient(&x, &y, Loss::MeanSquaredError)?;
    assert!(f64::from(loss) < history.final_loss() && gradient.len() == flat.len());

    #[cfg(feature = "linalg")]
    {
        let history =
            LevenbergMarquardt::new().epochs(1000).target_loss(1e-8).fit(&mut net, &x, &y)?;
        assert_eq!(history.stop_reason, StopReason::TargetLoss);
    }
    #[cfg(feature = "safetensors")]
    {
        let folder = tempfile::tempdir().unwrap();
        net.save(folder.path().join("xor.safetensors"))?;
        assert_eq!(Network::<f32>::load(folder.path().join("xor.safetensors"))?, net);
    }
    #[cfg(feature = "onnx")]
    {
        let folder = tempfile::tempdir().unwrap();
        net.save_onnx(folder.path().join("xor.onnx"))?;
        assert_eq!(Network::<f32>::load_onnx(folder.path().join("xor.onnx"))?, net);
    }
    Ok(())
}

#[test]
fn estimators() -> feedforward::Result<()> {
    let x = Array2::from_shape_fn((40, 1), |(row, _)| row as f64 / 40.);
    let labels: Vec<&str> = (0..40).map(|row| if row < 20 { "low" } else { "high" }).collect();
    let model = Classifier::builder().seed(0).fit(&x, &labels)?;
    let (guesses, probabilities) = (model.predict(&x)?, model.predict_proba(&x)?);
    assert_eq!((guesses[0], guesses[39]), ("low", "high"));
    assert_eq!(model.classes(), ["high", "low"]);
    assert!(probabilities[[39, 0]] > 0.5);

    let targets = 3. * &x.column(0);
    let found: Array1<f64> = Regressor::builder().seed(0).fit(&x, &targets)?.predict(&x)?;
    approx::assert_abs_diff_eq!(found, targets, epsilon = 0.3);
    let found: Array2<f64> = Regressor::builder().seed(0).fit(&x, &x)?.predict(&x)?;
    approx::assert_abs_diff_eq!(found, x, epsilon = 0.1);
    Ok(())
}
