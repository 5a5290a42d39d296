#include "lakepack/format/parquet/encoding/rle.h"

#include <vector>

#include "tests/fuzz/fuzz.h"

using namespace lakepack;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < 2) return 0;
  const int width = data[0] % 34;
  std::vector<uint32_t> values(data[1] * 3);
  if (!fuzz::Accepts(ErrorKind::kBadInput,
                     [&] { pq::DecodeRle(fuzz::AsText(data + 2, size - 2), width, values); }))
    return 0;
  for (uint32_t& value : values) value &= (uint64_t{1} << width) - 1;
  Buffer encoded;
  pq::EncodeRle(values, width, encoded);
  std::vector<uint32_t> again(values.size());
  pq::DecodeRle(encoded.view(), width, again);
  fuzz::Require(again == values);
  return 0;
}
