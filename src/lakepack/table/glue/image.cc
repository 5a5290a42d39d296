#include "lakepack/table/glue/image.h"

#include "lakepack/model/hive/claims.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/store/listing/parallel_listing.h"
#include "lakepack/store/transfer.h"

namespace lakepack::glue {

Uri ImagesOf(const Uri& state) {
  return state.At(std::string(state.prefix.contains('_') ? "" : state.prefix).append(kImagesFolder));
}

Image::Image(Run& run, const Journal& journal, const PointerRecord& record)
    : run_(run),
      store_(journal.store()),
      record_(record),
      folder_(journal.state().At(
          (record.version == 1 ? journal.Folder(Area::kImages) : ImagesOf(journal.state()).prefix) +
          record.id + '/')) {}

void Image::Protect() const {
  const std::string marker = std::string(ParentFolder(folder_.prefix)).append(kIgnoreMarker);
  store_.Put(marker,
             Blob("Queries are sent to these copies while 'lakepack compact --swap catalog' changes their "
                  "partitions.\n"),
             Precondition::Absent());
}

void Image::Add(const std::string& name, const Blob& bytes, const Attributes& attributes) const {
  // It is guarded as the data is, but stays in the standard class, which has no minimum storage time.
  Attributes guarded = attributes;
  guarded.storage_class.clear();
  StoreWhole(store_, run_.requests(), {folder_.prefix + name}, bytes, guarded);
}

Image::Difference Image::Compare() const {
  Difference difference;
  auto missing = record_.files;
  for (const DataFile& file : List()) {
    if (IsRecorded(file)) {
      missing.erase(file.name);
      difference.etags[file.name] = file.etag;
    } else if (difference.foreign.empty()) {
      difference.foreign = Locate(folder_, file);
    }
  }
  if (!missing.empty()) difference.missing = folder_.UriOf(folder_.prefix + missing.begin()->first);
  return difference;
}

std::string Image::Remove() const {
  std::string foreign;
  std::vector<Deletion> own;
  auto unmade = record_.files;
  for (const DataFile& file : List()) {
    unmade.erase(file.name);
    if (IsRecorded(file)) {
      own.push_back({folder_.prefix + file.name, file.etag});
    } else if (foreign.empty()) {
      foreign = Locate(folder_, file);
    }
  }
  for (const std::string& name : std::views::keys(unmade)) {
    const UploadTarget target{folder_.prefix + name};
    for (const std::string& id : store_.ListUploads(target)) store_.AbortUpload(target, id);
  }
  const auto results = DeleteAll(store_, run_.requests(), own.size(), [&](size_t i) { return own[i]; });
  if (std::ranges::any_of(results, [](DeleteStatus status) { return status != DeleteStatus::kGone; }))
    throw Error(ErrorKind::kDenied,
                "the store refused to delete the image " + location() + "; allow that, and run again");
  return foreign;
}

// A job's staging folder counts, since its files are on their way. Markers such as _SUCCESS do not.
std::vector<DataFile> Image::List() const {
  std::vector<DataFile> files;
  for (const ObjectInfo& object : ListObjects(store_, run_.requests(), {.prefix = folder_.prefix})) {
    const std::string name = object.key.substr(folder_.prefix.size());
    if (!IsMarker(name)) files.push_back({name, object.etag, object.size});
  }
  return files;
}

bool Image::IsRecorded(const DataFile& file) const {
  const auto found = record_.files.find(file.name);
  return found != record_.files.end() && found->second.size == file.size &&
         (found->second.etag.empty() || found->second.etag == file.etag);
}

}  // namespace lakepack::glue
