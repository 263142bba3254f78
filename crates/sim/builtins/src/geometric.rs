//! The geometric functions, computed in `double` for every precision.
//!
//! The `fast_` forms are the full-precision functions.

/// A vector of up to four components. The ones that a narrower type lacks are zero.
pub type Point = [f64; 4];

/// `dot`, of vectors with `width` components.
#[inline]
pub fn dot(p: Point, q: Point, width: usize) -> f64 {
    // Adding the absent components would turn a result of -0 into +0.
    (1..width).fold(p[0] * q[0], |sum, index| sum + p[index] * q[index])
}

/// `cross`
#[inline]
pub fn cross(p: Point, q: Point) -> Point {
    [p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0], 0.0]
}

/// `length`, which neither overflows nor underflows on the way.
#[inline]
pub fn length(p: Point) -> f64 {
    let (scale, _, scaled_length) = rescale(p);
    scaled_length / scale
}

/// `distance`
#[inline]
pub fn distance(p: Point, q: Point) -> f64 {
    length(std::array::from_fn(|index| p[index] - q[index]))
}

/// `normalize`
#[inline]
pub fn normalize(mut p: Point) -> Point {
    if p.iter().any(|component| component.is_infinite()) {
        p = p.map(|component| if component.is_infinite() { component.signum() } else { 0.0 * component });
    }
    let (_, scaled, scaled_length) = rescale(p);
    if scaled_length == 0.0 { p } else { scaled.map(|component| component / scaled_length) }
}

/// A power of two that makes the components of `p` safe to square, `p` times it, and that vector's length.
#[inline]
fn rescale(p: Point) -> (f64, Point, f64) {
    const TWO_TO_THE_600: f64 = f64::from_bits((1023 + 600) << 52);
    let square = dot(p, p, 4);
    let scale = if square == f64::INFINITY {
        TWO_TO_THE_600.recip()
    } else if square < f64::MIN_POSITIVE / f64::EPSILON {
        TWO_TO_THE_600
    } else {
        return (1.0, p, square.sqrt());
    };
    let scaled = p.map(|component| component * scale);
    (scale, scaled, dot(scaled, scaled, 4).sqrt())
}
