//! Just enough of protocol buffers to write them.

use spanwise_trace::varint;

const VARINT: u64 = 0;
const FIXED64: u64 = 1;
const BYTES: u64 = 2;

/// The fields of a message so far.
#[derive(Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    /// For every integer type, enums and booleans. A negative number is cast.
    pub fn number(&mut self, field: u64, value: impl Into<u64>) -> &mut Self {
        self.tag(field, VARINT);
        varint::put(&mut self.0, value.into());
        self
    }

    /// For `fixed64`, and for the bits of a `double`.
    pub fn fixed(&mut self, field: u64, value: u64) -> &mut Self {
        self.tag(field, FIXED64);
        self.0.extend(value.to_le_bytes());
        self
    }

    pub fn bytes(&mut self, field: u64, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.tag(field, BYTES);
        varint::put_bytes(&mut self.0, bytes.as_ref());
        self
    }

    pub fn message(&mut self, field: u64, fill: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        self.tag(field, BYTES);
        let start = self.0.len();
        fill(self);
        // The length goes after the fields, and is then rotated to their front.
        let end = self.0.len();
        varint::put(&mut self.0, (end - start) as u64);
        let length_bytes = self.0.len() - end;
        self.0[start..].rotate_right(length_bytes);
        self
    }

    fn tag(&mut self, field: u64, wire_type: u64) {
        varint::put(&mut self.0, field << 3 | wire_type);
    }
}
