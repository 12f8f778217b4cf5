//! Tables with many categories, dates and text.

use approx::assert_abs_diff_eq;
use feedforward::prelude::*;

use crate::tables::*;

fn table(header: &str, rows: impl Iterator<Item = String>) -> Table {
    Table::parse(format!("{header}\n{}", String::from_iter(rows.map(|row| row + "\n")))).unwrap()
}

/// Each of 300 shops has a level of its own, of deviation 3; the size adds to it, and so does noise
/// of deviation 0.5.
fn sales(rows: usize, seed: u64) -> Table {
    let (levels, draws, shops) =
        (normal(300, 1, 99), normal(rows, 2, seed), uniform(rows, seed + 50));
    let row = |row: usize| {
        let (shop, size) = ((shops[row] * 300.) as usize, draws[[row, 0]]);
        let sold = 3. * levels[[shop, 0]] + size + 0.5 * draws[[row, 1]];
        format!("s{shop},{size},{},{sold}", ["red", "blue"][row % 2])
    };
    table("shop,size,colour,sold", (0..rows).map(row))
}

#[test]
fn every_one_of_many_categories_is_learned() {
    let (train, test) = (sales(3000, 0), sales(500, 1));
    let solved = Regressor::builder().solver(Lbfgs::new()).epochs(10).seed(0);
    for (builder, least) in [
        (regressor().epochs(15), 0.93),
        (Regressor::fast().epochs(15).seed(0), 0.93),
        (solved, 0.9),
    ] {
        let model = builder.fit_table(&train, "sold").unwrap();
        assert_within(model.score_table(&test).unwrap(), least, 0.985);
        assert_within(model.validation_score().unwrap(), least - 0.03, 0.985);
    }
}

#[test]
fn every_call_reads_the_encoded_rows_alike() {
    let (train, test) = (sales(3000, 0), sales(200, 1));
    let model = regressor().epochs(15).fit_table(&train, "sold").unwrap();
    let (x, expected) = (model.encode(&test).unwrap(), model.predict_table(&test).unwrap());
    assert_eq!((model.predict(&x).unwrap(), x.ncols()), (expected.clone(), model.features()));
    let row = x.row(7).to_vec();
    assert_abs_diff_eq!(
        model.predict_row(&row, &mut model.workspace()).unwrap()[0],
        expected[7],
        epsilon = 1e-4
    );

    // The size comes after the indicators of the 100 commonest shops.
    let (mut up, mut down) = (x.clone(), x.clone());
    (up[[7, 100]], down[[7, 100]]) = (row[100] + 1e-3, row[100] - 1e-3);
    let slope = (model.predict(&up).unwrap()[7] - model.predict(&down).unwrap()[7]) / 2e-3;
    assert_abs_diff_eq!(model.jacobian(&row).unwrap()[[0, 100]], slope, epsilon = 0.01);

    let ranking = model.column_importance(&test, 2, 0).unwrap();
    assert_eq!(Vec::from_iter(ranking.iter().map(|own| own.0)), ["shop", "size", "colour"]);
    let falls = model.permutation_importance(&x, &test.numbers("sold").unwrap(), 2, 0).unwrap();
    assert_eq!((falls[0], falls[100]), (ranking[0].1, ranking[1].1));

    let why = model.explain_table(&test, 7, &train, 0).unwrap();
    assert_abs_diff_eq!(why.prediction, expected[7], epsilon = 1e-4);
    assert_eq!(why.contributions[1].0, "size");
    assert_abs_diff_eq!(why.contributions[1].1, row[100], epsilon = 0.3);
    assert_refused(model.explain_table(&test, 200, &train, 0), "row");
    assert_refused(
        Regressor::fast().epochs(1).fit_table(&train, "sold").unwrap().to_network::<f32>(),
        "embeddings",
    );
}

#[test]
fn an_unseen_category_gets_a_middling_prediction_and_a_wide_interval() {
    let model = regressor().epochs(15).fit_table(&sales(3000, 0), "sold").unwrap();
    let asked = table("shop,size,colour", ["s1,0,red".into(), "new,0,red".into()].into_iter());
    let (lower, upper) = model.predict_interval(&model.encode(&asked).unwrap(), 0.9).unwrap();
    assert!(upper[0] - lower[0] < 4. && lower[1] < -4.9 && upper[1] > 4.9, "{lower} {upper}");
    assert_within(model.predict_table(&asked).unwrap()[1], -1.5, 1.5);

    let row = |row: usize| format!("{},{},{}", ["a", "b", "c"][row % 3], row, 10 * (row % 3));
    let model = regressor().fit_table(&table("kind,size,y", (0..300).map(row)), "y").unwrap();
    let asked = table("kind,size", ["a,5".into(), "z,5".into()].into_iter());
    let (lower, upper) = model.predict_interval(&model.encode(&asked).unwrap(), 0.9).unwrap();
    assert!(upper[0] - lower[0] < 2. && lower[1] <= 0. && upper[1] > 20., "{lower} {upper}");
}

#[test]
fn a_category_that_tells_nothing_does_not_leak_its_targets() {
    let (noise, codes) = (normal(2000, 2, 0), uniform(2000, 1));
    let row = |row: usize| {
        format!(
            "c{},{},{}",
            (codes[row] * 600.) as usize,
            noise[[row, 0]],
            noise[[row, 0]] + noise[[row, 1]]
        )
    };
    let (train, test) =
        (table("code,x,y", (0..1500).map(row)), table("code,x,y", (1500..2000).map(row)));
    let model = regressor().members(3).fit_table(&train, "y").unwrap();
    // Half of the variance is noise.
    assert_within(model.score_table(&test).unwrap(), 0.42, 0.58);
    assert_within(model.validation_score().unwrap(), 0.38, 0.58);
}

#[test]
fn a_pair_of_categories_is_counted_where_neither_tells_anything_alone() {
    let (levels, draws) = (normal(30, 30, 0), uniform(9000, 1).mapv(|draw| (30. * draw) as usize));
    let row = |row: usize| {
        let (user, item) = (draws[2 * row], draws[2 * row + 1]);
        format!("u{user},i{item},{},{}", row % 97, levels[[user, item]])
    };
    let rows = |range: std::ops::Range<usize>| table("user,item,hour,liking", range.map(row));
    let (model, test) =
        (regressor().epochs(5).fit_table(&rows(0..4000), "liking").unwrap(), rows(4000..4500));
    assert!(model.to_string().contains("1 pair of"), "{model}");
    let score = model.score_table(&test).unwrap();
    assert_within(score, 0.85, 1.);
    // Shuffling either column leaves a prediction that is as varied as before, and unrelated.
    let falls = model.column_importance(&test, 2, 0).unwrap();
    assert_abs_diff_eq!([falls[0].1, falls[1].1][..], [2. * score; 2][..], epsilon = 0.35);
    assert_eq!(falls[2].0, "hour");
}

#[test]
fn free_text_is_learned() {
    let draws = uniform(4000, 0);
    let row = |row: usize| {
        let word = |at: usize| (draws[4 * row + at] * 300.) as usize;
        let (mood, stars) =
            [("awful", "low"), ("lovely", "high"), ("great", "high"), ("poor", "low")][word(3) % 4];
        format!("the w{} was {mood} and w{} too w{},{stars}", word(0), word(1), word(2))
    };
    let (train, test) =
        (table("review,stars", (0..800).map(row)), table("review,stars", (800..1000).map(row)));
    let model = Classifier::fast().epochs(10).seed(0).fit_table(&train, "stars").unwrap();
    assert_within(model.score_table(&test).unwrap(), 0.98, 1.);
    assert_eq!(
        model.predict_proba(&model.encode(&test).unwrap()).unwrap(),
        model.predict_proba_table(&test).unwrap()
    );
}

#[test]
fn two_dates_share_the_contribution_of_their_gap() {
    let row = |row: usize| {
        let (start, nights) = (1 + row * 7 % 13, 1 + row * 5 % 11);
        format!("2024-03-{start:02},2024-03-{:02},{}", start + nights, 100 * nights)
    };
    let stays = table("from,to,price", (0..300).map(row));
    let model = regressor().epochs(200).fit_table(&stays, "price").unwrap();
    let why = model.explain_table(&stays, 2, &stays, 0).unwrap();
    assert_abs_diff_eq!(why.prediction - why.average, 1100. - 600., epsilon = 60.);
    assert!(why.contributions.iter().all(|own| own.1 > 100.), "{why}");
}

#[test]
fn a_table_brings_its_weights_groups_times_and_validation_rows() {
    let counts = table(
        "dose,cured,n",
        ["0,no,90", "0,yes,10", "1,no,20", "1,yes,80"].map(String::from).into_iter(),
    );
    let model = classifier().prepare_table(&counts, "cured").weights("n").run().unwrap();
    let asked = table("dose", ["0".into(), "1".into()].into_iter());
    assert_abs_diff_eq!(
        model.predict_proba_table(&asked).unwrap().column(1),
        array![0.1, 0.8],
        epsilon = 0.05
    );
    assert_refused(classifier().prepare_table(&counts, "cured").weights("m").run(), "\"m\"");

    // The shop is then no input, and the size explains a tenth of the variance.
    let (train, test) = (sales(1000, 0), sales(300, 1));
    let builder = regressor().epochs(5);
    let model = builder.prepare_table(&train, "sold").group("shop").run().unwrap();
    assert_within(model.validation_score().unwrap(), -0.1, 0.25);
    let model = builder.prepare_table(&train, "sold").validation(&test).run().unwrap();
    assert_abs_diff_eq!(
        model.validation_score().unwrap(),
        model.score_table(&test).unwrap(),
        epsilon = 1e-5
    );

    let day = |day: usize| format!("{}-{:02}-01,{}", 2000 + day / 12, 1 + day % 12, day * day);
    let series = table("month,level", (0..100).map(day));
    let told = builder.fit_table(&series, "level").unwrap().to_string();
    assert!(
        told.contains("time series, by the column month") && told.contains("latest 20 rows"),
        "{told}"
    );
    let short = table("month,level", (0..25).map(day));
    let model = builder.fit_table(&short, "level").unwrap();
    assert!(model.predict_interval(&model.encode(&short).unwrap(), 0.9).is_ok());
    let told = builder.prepare_table(&train, "sold").time("size").run().unwrap().to_string();
    assert!(told.contains("latest 200 rows"), "{told}");
}

#[cfg(all(feature = "onnx", feature = "safetensors"))]
#[test]
fn a_rare_category_is_exported_as_its_hash() {
    let row = |row: usize| format!("{},{row}", if row < 3 { "São Paulo" } else { "Oslo" });
    let model = regressor().epochs(1).fit_table(&table("city,y", (0..40).map(row)), "y").unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    model.save(&path).unwrap();
    let loaded = Regressor::load(&path).unwrap();
    // From scikit-learn's `murmurhash3_32`, whose hash is also ONNX Runtime's.
    assert_eq!(loaded.schema().unwrap().input_names(), ["city=Oslo", "city=#0bc4da6936eda9fd"]);

    let [fresh, reloaded] = [model, loaded].map(|model| {
        model.save_onnx_raw::<f32>(&path).unwrap();
        std::fs::read(&path).unwrap()
    });
    assert_eq!(fresh, reloaded);
    let text = String::from_utf8_lossy(&fresh);
    assert!(text.contains("MurmurHash3") && !text.contains("Paulo"));
}

#[test]
fn no_pair_is_counted_where_one_column_decides_all() {
    let draws = uniform(12_000, 0).mapv(|draw| (60. * draw) as u32);
    let row = |row: usize| {
        let [a, b, c] = [0, 1, 2].map(|column| draws[3 * row + column]);
        format!("a{a},b{b},c{c},{}", f64::from(a).sin())
    };
    let model =
        regressor().epochs(1).fit_table(&table("a,b,c,y", (0..4000).map(row)), "y").unwrap();
    assert!(!model.to_string().contains("pair"), "{model}");
}

#[test]
fn focused_neurons_find_a_rule_on_few_of_many_columns() {
    let rows = |count: usize, seed| {
        let header = String::from_iter((0..12).map(|column| format!("x{column},"))) + "kind,y";
        let draws = uniform(13 * count, seed);
        let rows = draws.exact_chunks(13).into_iter().map(|x| {
            let numbers = String::from_iter(x.iter().take(12).map(|x| format!("{x},")));
            let kind = if x[12] < 0.7 { "a" } else { "b" };
            format!("{numbers}{kind},{}", kind == "a" && x[0] > 0.3 && x[1] < 0.8)
        });
        table(&header, rows)
    };
    let (training, test) = (rows(800, 0), rows(1000, 1));
    let builder = Classifier::builder().seed(0).members(2).epochs(60);
    let focused = builder.fit_table(&training, "y").unwrap();
    assert!(focused.to_string().contains("the focused style"), "{focused}");
    assert_within(focused.score_table(&test).unwrap(), 0.97, 1.);
    let weights = focused.networks().last().unwrap().layers()[0].weights();
    let heavy = weights.iter().filter(|weight| weight.abs() > 0.02).count();
    assert_within(heavy as f64 / weights.len() as f64, 0.001, 0.1);

    let smooth = builder.bins(0).epochs(2).fit_table(&training, "y").unwrap();
    assert!(smooth.networks().iter().all(|own| own.layers()[0].activation() == Activation::Gelu));
}
