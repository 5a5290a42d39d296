// Footers, schemas, keys, page headers and pages. What is accepted must merge into a file with the same rows.

#include "lakepack/format/parquet/merge/merger.h"
#include "lakepack/format/parquet/verify/reference_reader.h"
#include "tests/fuzz/fuzz.h"

using namespace lakepack;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ThreadPool pool(0);
  MemoryBudget budget(1 << 20);
  const pq::Workspace workspace{pool, budget, {.footer_bytes = 1 << 20, .page_bytes = 1 << 18}};
  const Blob bytes(fuzz::AsText(data, size));
  if (pq::Sniff(bytes) != pq::Magic::kParquet) return 0;

  std::shared_ptr<pq::InputFile> input;
  const bool accepted = fuzz::Accepts(ErrorKind::kBadInput, [&] {
    Buffer scratch;
    const pq::Footer footer = pq::ReadFooter(bytes, workspace.limits, scratch);
    if (footer.encrypted) ThrowBadInput("encrypted");
    const pq::InputFile::Options options{.keep_bytes = size % 2 == 0 ? uint64_t{1} << 20 : 0};
    input = std::make_shared<pq::InputFile>(bytes, footer, std::make_shared<pq::PhysicalSchema>(footer),
                                            options, workspace);
    pq::ReferenceRowCount(bytes);
  });
  if (!accepted) return 0;

  const pq::MergeSettings settings{.target_size = 1 << 30,
                                   .row_group_size = size % 3 == 0 ? 64U : 1U << 30,
                                   .codec = pq::Codec::kSnappy,
                                   .temp_dir = "/tmp"};
  pq::PageSpill spill(1 << 20, settings.temp_dir);
  pq::Merger merger(input->schema(), settings, spill, workspace);
  pq::Digest expected;
  for (int i = 0; i < 2; ++i) {
    merger.Add(input);
    expected.Append(input->digest());
  }
  const Blob output = std::move(merger).Finish().bytes;
  // If libparquet rejects the output, the verifier refuses it. It must never read other rows.
  fuzz::Accepts(ErrorKind::kBadInput,
                [&] { fuzz::Require(pq::ReferenceDigest(output, 0, workspace) == expected); });
  return 0;
}
