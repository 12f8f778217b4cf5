//! Where the examples put their pictures, when they are run with `--features plot`.

/// Writes `target/plots/NAME.svg`.
pub fn save(name: &str, picture: feedforward::plot::Plot) -> feedforward::Result<()> {
    let path = format!("target/plots/{name}.svg");
    std::fs::create_dir_all("target/plots")?;
    picture.save(&path)?;
    println!("wrote {path}");
    Ok(())
}
