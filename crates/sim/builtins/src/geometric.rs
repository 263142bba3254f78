//! `length` and `normalize`, which may neither overflow nor underflow on the way.
//!
//! The other geometric functions are plain arithmetic, and the `fast_` forms are the full-precision ones.

/// A `double` vector of up to four components. The ones that a narrower type lacks are zero.
pub type Point = [f64; 4];

/// `length`
pub fn length(p: Point) -> f64 {
    let (scale, scaled_length) = rescale(p);
    scaled_length / scale
}

/// `normalize`
pub fn normalize(mut p: Point) -> Point {
    if p.iter().any(|component| component.is_infinite()) {
        p = p.map(|component| if component.is_infinite() { component.signum() } else { 0.0 * component });
    }
    match rescale(p) {
        (_, 0.0) => p,
        // Scaling down comes last, or a small component would vanish before its division.
        (scale @ ..1.0, scaled_length) => p.map(|component| component / scaled_length * scale),
        (scale, scaled_length) => p.map(|component| component * scale / scaled_length),
    }
}

/// A power of two that makes the components of `p` safe to square, and the length of `p` times it.
fn rescale(p: Point) -> (f64, f64) {
    const TWO_TO_THE_600: f64 = f64::from_bits((1023 + 600) << 52);
    let sum_of_squares = |p: Point| p.iter().map(|component| component * component).sum::<f64>();
    let scale = match sum_of_squares(p) {
        f64::INFINITY => TWO_TO_THE_600.recip(),
        sum if sum < f64::MIN_POSITIVE / f64::EPSILON => TWO_TO_THE_600,
        _ => 1.0,
    };
    (scale, sum_of_squares(p.map(|component| component * scale)).sqrt())
}

/// The steps of the same functions for `float`, whose squares are safe in `double` as they are.
pub mod single {
    /// Adds a component's square to the sum of those before it.
    #[inline(always)]
    pub fn add_square(sum: f64, component: f32) -> f64 {
        sum + widen(component) * widen(component)
    }

    /// A component of `normalize`, given the square root of that sum.
    #[inline(always)]
    pub fn normalize(component: f32, length: f64) -> f32 {
        if length == 0.0 { component } else { (widen(component) / length) as f32 }
    }

    /// Turns infinity into a number that dwarfs every `float`, which gives the prescribed edge cases.
    #[inline(always)]
    fn widen(component: f32) -> f64 {
        f64::from(component).clamp(-1e150, 1e150)
    }
}
