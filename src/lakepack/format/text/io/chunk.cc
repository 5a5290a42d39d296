#include "lakepack/format/text/io/chunk.h"

#include <fmt/format.h>

#include "lakepack/base/error.h"

namespace lakepack::txt {

uint64_t Chunk::LineOf(const char* at) const { return first_line + std::count(text.data(), at, line_end); }

void Chunk::Refuse(const char* at, std::string_view cause) const {
  ThrowBadInput(fmt::format("line {}: {}", LineOf(at), cause));
}

}  // namespace lakepack::txt
