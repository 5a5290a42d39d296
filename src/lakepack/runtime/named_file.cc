#include "lakepack/runtime/named_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace lakepack {
namespace {

Blob ReadStream(int descriptor, const std::string& name, const std::string& temp_dir) {
  BlobWriter writer(temp_dir);
  std::array<char, 64 * kKiB> piece;
  while (true) {
    const ssize_t count = ::read(descriptor, piece.data(), piece.size());
    if (count == 0) return std::move(writer).Finish();
    if (count < 0 && errno != EINTR) ThrowErrno("read", name);
    if (count > 0) writer.Append({piece.data(), static_cast<size_t>(count)});
  }
}

}  // namespace

Blob ReadNamedFile(Run& run, const std::string& name) {
  if (name == "-") return ReadStream(STDIN_FILENO, "standard input", run.TempDir());
  if (!name.contains("://")) {
    const auto file = std::make_shared<File>(File::Open(name, O_RDONLY));
    const struct stat status = file->Stat();
    return S_ISREG(status.st_mode) ? Blob(file, status.st_size)
                                   : ReadStream(file->descriptor(), name, run.TempDir());
  }
  const Uri uri = Uri::Parse(name);
  if (uri.prefix.empty()) throw Error(ErrorKind::kUsage, name + " names no file");
  GetResult result =
      run.StoreOf(uri).Get({.key = uri.prefix.substr(0, uri.prefix.size() - 1), .temp_dir = run.TempDir()});
  if (result.status != GetStatus::kOk)
    throw Error(ErrorKind::kFailed,
                "cannot read " + name +
                    (result.status == GetStatus::kArchived ? ": it is archived" : ": there is no such file"));
  return std::move(result.body);
}

}  // namespace lakepack
