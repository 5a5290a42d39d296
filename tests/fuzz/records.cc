// JSON and CSV in any codec. What is converted must hold the values that other parsers find in the text.

#include "lakepack/format/text/converter.h"
#include "lakepack/format/text/inference.h"
#include "lakepack/format/text/join.h"
#include "lakepack/format/text/sniffer.h"
#include "tests/fuzz/fuzz.h"

using namespace lakepack;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Blob bytes(fuzz::AsText(data, size));
  const txt::ReadOptions options{.header = size % 2 == 0};
  const auto open = [&] {
    auto reader = std::make_unique<txt::Reader>(bytes, txt::Limits{1 << 20, 1 << 20});
    if (!txt::Sniff(*reader, txt::NameHint::kCsv, options)) ThrowBadInput("not text");
    return reader;
  };
  fuzz::Accepts(ErrorKind::kBadInput, [&] { txt::Body(*open(), true, {{}, UINT64_MAX}); });
  fuzz::Accepts(ErrorKind::kBadInput, [&] {
    txt::Inference inference(options);
    inference.Add(txt::TextProfile(*open(), options), 0, "file");
    Schema schema = inference.Conclude().schema;
    if (schema.empty()) return;
    const txt::Converter converter(std::move(schema), {}, size % 3 == 0 ? 16 : 1 << 20);
    const Blob parquet = converter.Convert(*open(), {{}, UINT64_MAX}).parquet;
    fuzz::Require(converter.FindDifference(*open(), parquet, UINT64_MAX).empty());
  });
  return 0;
}
