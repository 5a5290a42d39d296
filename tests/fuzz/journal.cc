#include "lakepack/table/folder/journal/records.h"
#include "lakepack/table/glue/pointer_record.h"
#include "tests/fuzz/fuzz.h"

using namespace lakepack;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Blob bytes(fuzz::AsText(data, size));
  const auto check = [&](auto parse) {
    Blob written;
    if (fuzz::Accepts(ErrorKind::kBadInput, [&] { written = Encode(parse(bytes)); })) {
      fuzz::Require(Encode(parse(written)).ToString() == written.ToString());
    }
  };
  check(ParseControl);
  check(ParseIntent);
  check(ParseSwapPlan);
  check(ParseStep);
  check(glue::ParsePointerRecord);
  return 0;
}
