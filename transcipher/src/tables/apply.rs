//! A table on each byte of a converted file.

use std::io::{Read, Write};

use super::TableKey;
use super::circuit::BATCH;
use crate::container::{FileHeader, Sink};
use crate::error::Result;
use crate::{Ciphertext, Encoding, Layout, Values};

impl TableKey {
    /// Replaces each byte x of a converted file by `table[x]`.
    ///
    /// The input may have any layout. The output is a converted file of two
    /// [nibbles](Encoding::NIBBLE) for each byte, whose noise does not depend on the input's. If the
    /// file keeps [only the top](Layout::top_only) of each byte, x has 0 in its other bits.
    ///
    /// # Errors
    ///
    /// If the file is under another key, of another kind, or damaged. Damage may show only at the
    /// end: use [`FileInfo::verify`](crate::FileInfo::verify) first where the file can be read
    /// twice.
    pub fn apply(&self, input: impl Read, mut output: impl Write, table: &[u8; 256]) -> Result<()> {
        let values = Values::read(input)?;
        let (header, layout) = (values.header(), values.layout());
        self.id.check(header.key_id)?;
        let per_byte = layout.values_per_byte();
        let dropped_bits = layout.locate(per_byte - 1).1.shift;
        let entries = table.iter().step_by(1 << dropped_bits);
        let (high, low): (Vec<_>, Vec<_>) = entries.map(|entry| (entry >> 4, entry & 15)).unzip();

        // The last value of a byte may have fewer bits than its encoding. The rest is padding.
        let mut values = (0..per_byte).cycle().zip(values).map(|(position, value)| {
            let bits = layout.locate(position).1.bits;
            let encoding = Encoding::new(bits, layout.encoding().width() - bits)?;
            Ok(Ciphertext { encoding, ..value? })
        });
        let option = Layout::new(Encoding::NIBBLE).to_byte();
        let mut sink = Sink::create(&mut output, FileHeader { option, ..header })?;
        let piece_len = BATCH.div_ceil(per_byte) * rayon::current_num_threads() * per_byte;
        let mut stored = Vec::new();
        loop {
            let piece = values.by_ref().take(piece_len).collect::<Result<Vec<_>>>()?;
            let outputs = self.look_up(&Vec::from_iter(piece.chunks(per_byte)), &[&high, &low])?;
            stored.clear();
            outputs.iter().flatten().for_each(|value| value.sample.store(&mut stored));
            sink.write(&stored)?;
            if piece.len() < piece_len {
                return sink.finish();
            }
        }
    }
}
