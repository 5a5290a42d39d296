#include "lakepack/base/bytes/checksum.h"

#include <libdeflate.h>
#include <xxhash.h>

namespace lakepack {

uint32_t Crc32(std::string_view bytes, uint32_t previous) {
  return bytes.empty() ? previous : libdeflate_crc32(previous, bytes.data(), bytes.size());
}

uint64_t StableHash(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace lakepack
