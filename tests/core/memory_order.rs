//! Column-major, strided, reversed and broadcast views give what row-major arrays give.

use feedforward::Activation::*;
use feedforward::ndarray::{ArrayView2, ShapeBuilder, s};
use feedforward::prelude::*;

use crate::common::{Draw, network};

/// Calls `visit` with the same matrix in other memory orders, among values that must not be read.
fn in_other_orders(matrix: &Array2<f64>, mut visit: impl FnMut(ArrayView2<f64>)) {
    let (rows, columns) = matrix.dim();
    let wide = (2 * rows, 3 * columns);
    let layouts = [
        (matrix.dim().f(), s![.., ..]),
        (matrix.dim().set_f(false), s![..;-1, ..]),
        (matrix.dim().set_f(false), s![.., ..;-1]),
        (matrix.dim().f(), s![..;-1, ..;-1]),
        (wide.set_f(false), s![..;2, ..;3]),
        (wide.set_f(false), s![..rows, 1..=columns]),
        (wide.f(), s![1..=rows, ..;-3]),
    ];
    for (shape, part) in layouts {
        let mut store = Array2::from_elem(shape, f64::NAN);
        store.slice_mut(part).assign(matrix);
        visit(store.slice(part));
    }
}

#[test]
fn memory_order_changes_nothing() {
    for (sizes, rows) in [([3, 5, 2], 7), ([40, 16, 1], 70), ([1, 2, 17], 33), ([19, 2, 3], 1)] {
        let (start, mut draw) = (network::<f64>(&sizes, Tanh, Linear), Draw::new(0));
        let (x, y) = (draw.matrix(rows, sizes[0]), draw.matrix(rows, sizes[2]));
        let results = |x: ArrayView2<f64>, y: ArrayView2<f64>| {
            let (mut net, mut layer) =
                (start.clone(), Layer::new(sizes[0], sizes[2], Tanh).unwrap());
            for batch_size in [1, 5, 64] {
                Backprop::new(Sgd::new(0.05))
                    .batch_size(batch_size)
                    .epochs(2)
                    .seed(0)
                    .fit(&mut net, &x, &y)
                    .unwrap();
            }
            Backprop::new(Sgd::new(0.05)).step(&mut net, &x, &y).unwrap();
            DeltaRule::new(0.05).epochs(2).fit(&mut layer, &x, &y).unwrap();
            let (gradient, by_inputs) =
                (net.backward(&x, &y).unwrap(), net.input_gradient(&x, &y).unwrap());
            (
                net.predict(&x).unwrap(),
                gradient,
                by_inputs,
                layer,
                Layer::from_weights(&x, &y.column(0), Tanh).unwrap(),
            )
        };
        let wanted = results(x.view(), y.view());
        in_other_orders(&x, |x| assert_eq!(results(x, y.view()), wanted));
        in_other_orders(&y, |y| assert_eq!(results(x.view(), y), wanted));
        let repeated = x.row(0);
        let repeated = repeated.broadcast(x.dim()).unwrap();
        assert_eq!(
            results(repeated, y.view()),
            results(repeated.as_standard_layout().view(), y.view())
        );
    }
}
