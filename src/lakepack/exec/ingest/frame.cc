#include "lakepack/exec/ingest/frame.h"

#include "lakepack/format/rows/packing.h"

namespace lakepack {

void Frame::Add(const pq::InputFile& file, rows::Partitioner& partitioner, const pq::Workspace& workspace) {
  rows::Partitioner::Router router = partitioner.For(file.schema());
  std::map<uint32_t, Part> added;
  std::vector<uint64_t> hashes;
  pq::ForEachBlock(file, workspace, [&](const pq::RowBlock& input) {
    const pq::RowBlock& block = router.Route(input);
    rows::HashRows(*router.schema(), block, hashes);
    rows::Packer packer(*router.schema(), block);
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
    schema = router.schema();
  }
}

}  // namespace lakepack
