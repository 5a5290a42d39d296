#include "lakepack/exec/rewrite/tar_writer.h"

#include <archive.h>
#include <archive_entry.h>

#include "lakepack/base/error.h"

namespace lakepack {

struct TarWriter::State {
  // libarchive warns of a name that is not in the locale's encoding, and then stores its bytes as they are.
  void Check(la_ssize_t status) const {
    if (failure) std::rethrow_exception(failure);
    if (status < 0 && status != ARCHIVE_WARN)
      throw Error(ErrorKind::kFailed,
                  std::string("cannot write the archive: ") + archive_error_string(tar.get()));
  }

  static la_ssize_t Write(archive* /*tar*/, void* self, const void* bytes, size_t size) {
    State& state = *static_cast<State*>(self);
    try {
      state.out.Append({static_cast<const char*>(bytes), size});
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      state.failure = std::current_exception();
      return -1;
    }
  }

  BlobWriter out;
  std::exception_ptr failure;
  const std::unique_ptr<archive, decltype(&archive_write_free)> tar{archive_write_new(), archive_write_free};
};

TarWriter::TarWriter(const std::string& temp_dir) : state_(std::make_shared<State>(BlobWriter(temp_dir))) {
  state_->Check(archive_write_set_format_pax_restricted(state_->tar.get()));
  // With no blocks held back, the size so far is where an entry's bytes begin.
  state_->Check(archive_write_set_bytes_per_block(state_->tar.get(), 0));
  state_->Check(archive_write_open(state_->tar.get(), state_.get(), nullptr, State::Write, nullptr));
}

void TarWriter::Add(const Blob& bytes, const Attributes& attributes, SourceFile& source) {
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                            archive_entry_free);
  archive_entry_copy_pathname(entry.get(), source.file.name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | attributes.ownership.value_or(Ownership{0644}).mode);
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(bytes.size()));
  archive_entry_set_mtime(entry.get(), EpochSeconds(source.file.modified), 0);
  state_->Check(archive_write_header(state_->tar.get(), entry.get()));
  source.archive_offset = state_->out.size();
  source.crc32 = bytes.Crc32();
  bytes.ForEachPiece([&](std::string_view piece) {
    state_->Check(archive_write_data(state_->tar.get(), piece.data(), piece.size()));
  });
}

Blob TarWriter::Finish() && {
  state_->Check(archive_write_close(state_->tar.get()));
  return std::move(state_->out).Finish();
}

}  // namespace lakepack
