//! The host programs that the demo runs: an edge detector written twice, once well and once badly, and a
//! kernel with a bug.

use anyhow::{Result, ensure};
use clscope_loader::Library;

use super::opencl::{Buffer, Context, Event, Kernel, Queue, Ranges};

const FRAMES: usize = 12;

/// Finds the edges in some frames of `side` by `side` pixels, both ways.
pub fn edges(side: usize) -> Result<()> {
    let library = Library::open_loader()?;
    let ranges = Ranges::new(&library);
    let detector = ranges.around("set up", || Detector::new(&library, &ranges, side))?;
    ranges.around("warm up", || detector.warm_up())?;
    // The device uses these in the background. They are never freed, so not even an error pulls them away.
    let [frames, pipelined, naive] = [(); 3].map(|()| vec![0.0; FRAMES * side * side].leak());
    ranges.around("pipelined", || detector.pipelined(frames, pipelined))?;
    ranges.around("naive", || detector.naive(frames, naive))?;
    let middle =
        |frames: &[f32]| frames.chunks(side * side).map(|frame| frame[side * side / 2]).collect::<Vec<_>>();
    ensure!(middle(pipelined) == middle(naive), "the two ways found different edges");
    Ok(())
}

/// Runs the kernel that reads past the end of its input.
pub fn slope(side: usize) -> Result<()> {
    let library = Library::open_loader()?;
    let context = Context::new(&library)?;
    let queue = context.queue()?;
    let [kernel] = context.build(include_str!("slope.cl"), [c"slope"])?;
    let (input, output) = (context.buffer(side * side)?, context.buffer(side * side)?);
    let frame = vec![0.0; side * side].leak();
    // SAFETY: the frame is never changed or freed.
    unsafe { context.write(&queue, &input, 0, frame, &[]) }?;
    context.launch(&queue, &kernel, [&input, &output], side, &[])?;
    context.finish(&queue)
}

struct Detector<'a> {
    passes: [Kernel; 3],
    transfers: Queue,
    compute: Queue,
    context: Context<'a>,
    ranges: &'a Ranges,
    side: usize,
}

impl<'a> Detector<'a> {
    fn new(library: &'a Library, ranges: &'a Ranges, side: usize) -> Result<Self> {
        let context = Context::new(library)?;
        let passes = context.build(include_str!("edges.cl"), [c"blur", c"sobel", c"tone_map"])?;
        Ok(Self { passes, transfers: context.queue()?, compute: context.queue()?, context, ranges, side })
    }

    fn image(&self) -> Result<Buffer> {
        self.context.buffer(self.side * self.side)
    }

    /// Drivers finish compiling a kernel at its first launch, which would count against the first way.
    fn warm_up(&self) -> Result<()> {
        let (input, output) = (self.image()?, self.image()?);
        for pass in &self.passes {
            self.context.launch(&self.compute, pass, [&input, &output], self.side, &[])?;
        }
        self.context.finish(&self.compute)
    }

    /// Makes up a frame: stripes that move with `number`.
    fn decode(&self, number: usize, frame: &mut [f32]) {
        for (index, pixel) in frame.iter_mut().enumerate() {
            let (x, y) = (index % self.side, index / self.side);
            *pixel = ((x + y + 8 * number) as f32 / 16.0).sin();
        }
    }

    /// Uploads each frame while the one before is computed, and waits only at the end.
    fn pipelined(&self, frames: &mut [f32], results: &mut [f32]) -> Result<()> {
        let Self { context, transfers, compute, side, .. } = self;
        let slots = [[self.image()?, self.image()?], [self.image()?, self.image()?]];
        let mut in_flight: Option<(&Buffer, &mut [f32], Event)> = None;
        for (number, (frame, result)) in
            frames.chunks_mut(side * side).zip(results.chunks_mut(side * side)).enumerate()
        {
            let [input, output] = &slots[number % 2];
            self.ranges.around("decode", || self.decode(number, frame));
            // SAFETY: the frame does not change again. The queue has already read this slot's last result.
            let uploaded = unsafe { context.write(transfers, input, 0, frame, &[]) }?;
            context.launch(compute, &self.passes[0], [input, output], *side, &[&uploaded])?;
            context.launch(compute, &self.passes[1], [output, input], *side, &[])?;
            let computed = context.launch(compute, &self.passes[2], [input, output], *side, &[])?;
            if let Some((output, result, computed)) = in_flight.replace((output, result, computed)) {
                // SAFETY: the results are left alone until the queue has finished.
                unsafe { context.read(transfers, output, result, &[&computed]) }?;
            }
            context.flush(transfers)?;
            context.flush(compute)?;
        }
        if let Some((output, result, computed)) = in_flight {
            // SAFETY: as above.
            unsafe { context.read(transfers, output, result, &[&computed]) }?;
        }
        context.finish(transfers)
    }

    /// Gives the advice something to say: it allocates for each frame, uploads in scraps and waits after
    /// every launch.
    fn naive(&self, frames: &[f32], results: &mut [f32]) -> Result<()> {
        let Self { context, compute, side, .. } = self;
        for (frame, result) in frames.chunks(side * side).zip(results.chunks_mut(side * side)) {
            self.ranges.around("frame", || {
                let (input, output) = (self.image()?, self.image()?);
                self.ranges.around("upload", || {
                    for (y, row) in frame.chunks(*side).enumerate() {
                        // SAFETY: the frames do not change.
                        unsafe { context.write(compute, &input, y * side, row, &[]) }?;
                    }
                    context.finish(compute)
                })?;
                for (pass, images) in
                    self.passes.iter().zip([[&input, &output], [&output, &input], [&input, &output]])
                {
                    context.launch(compute, pass, images, *side, &[])?;
                    context.finish(compute)?;
                }
                // SAFETY: the results are left alone until the queue has finished.
                unsafe { context.read(compute, &output, result, &[]) }?;
                context.finish(compute)
            })?;
        }
        Ok(())
    }
}
