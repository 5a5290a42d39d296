#include "lakepack/table/delta/schema.h"
#include "tests/fuzz/fuzz.h"

using namespace lakepack;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Accepts(ErrorKind::kBadInput, [&] {
    delta::ReadActions(Blob(fuzz::AsText(data, size)), [](const delta::Action& action) {
      if (const auto* metadata = std::get_if<delta::Metadata>(&action))
        delta::TableMetadataOf(*metadata, {.min_reader_version = 2});
    });
  });
  return 0;
}
