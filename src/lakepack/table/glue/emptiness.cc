#include "lakepack/table/glue/emptiness.h"

#include "lakepack/store/transfer.h"
#include "lakepack/table/hive/layout.h"

namespace lakepack::glue {

std::optional<Time> EmptySince(ObjectStore& store, const std::string& folder) {
  constexpr size_t kKeysOfUse = 16;
  Time newest;
  bool is_empty = true;
  ListPages(store, {.prefix = folder, .wanted = kKeysOfUse}, [&](const ListPage& page) {
    for (const ObjectInfo& object : page.objects) {
      is_empty &= IsMarker(std::string_view(object.key).substr(folder.size()));
      newest = std::max(newest, object.modified);
    }
    return is_empty;
  });
  // A location may name one object, such as a manifest. That would be the first key that begins so.
  if (is_empty && !folder.empty()) {
    const std::string key = folder.substr(0, folder.size() - 1);
    ListPages(store, {.prefix = key, .wanted = 1}, [&](const ListPage& page) {
      is_empty = page.objects.empty() || page.objects.front().key != key;
      return page.objects.empty();
    });
  }
  return is_empty ? std::optional(newest) : std::nullopt;
}

}  // namespace lakepack::glue
