#include <snappy.h>

#include <vector>

#include "lakepack/format/parquet/encoding/snappy_decoder.h"
#include "tests/fuzz/fuzz.h"

using namespace lakepack;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view stream = fuzz::AsText(data, size);
  size_t length = 0;
  if (!snappy::GetUncompressedLength(stream.data(), size, &length) || length > 1 << 20) return 0;
  std::vector<char> ours(length);
  std::vector<char> theirs(length);
  if (pq::DecodeSnappy(stream, ours))
    fuzz::Require(snappy::RawUncompress(stream.data(), size, theirs.data()) && ours == theirs);
  return 0;
}
