#include "lakepack/exec/ingest/frame.h"

#include "lakepack/format/rows/packing.h"

namespace lakepack {

void Frame::Add(const pq::InputFile& file, shuffle::Partitioner& partitioner,
                const pq::Workspace& workspace) {
  shuffle::Partitioner::Router router = partitioner.For(file.shape());
  std::map<uint32_t, Part> added;
  std::vector<uint64_t> hashes;
  pq::ForEachBlock(file, workspace, [&](const pq::RowBlock& input) {
    const pq::RowBlock& block = router.Route(input);
    shuffle::HashRows(*router.shape(), block, hashes);
    shuffle::Packer packer(*router.shape(), block);
    for (size_t row = 0; row < block.rows; ++row) {
      Part& part = added[router.folders()[row]];
      packer.AppendNext(part.rows);
      part.sum.Add(hashes[row]);
    }
  });
  for (const auto& [number, own] : added) {
    Part& part = parts[partitioner.folder(number)];
    part.rows.Append(own.rows.view());
    part.sum += own.sum;
    rows += own.sum.rows;
    shape = router.shape();
  }
}

}  // namespace lakepack
