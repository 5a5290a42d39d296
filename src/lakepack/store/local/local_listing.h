#pragma once

#include <sys/stat.h>

#include "lakepack/store/object_store.h"

namespace lakepack {

/// One page of the local file system, in the key order of S3. Links are listed and not followed. An empty
/// folder appears in a recursive listing as a key that ends in a slash.
ListPage ListLocal(const ListRequest& request);

/// Changes whenever the file is replaced, resized or written to.
std::string LocalEtag(const struct stat& status);

}  // namespace lakepack
