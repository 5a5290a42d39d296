#pragma once

#include "lakepack/model/uri.h"

namespace lakepack {

/// Throws kFailed for a local path that is not a folder. A prefix in a bucket can only be empty.
void CheckExists(const Uri& uri);

/// Throws kUsage if one lies inside the other, or in its table.
void CheckApart(const Uri& source, const Uri& destination);

/// Creates a local destination that does not exist yet, as private as its local source.
void CreateDestination(const Uri& source, const Uri& destination);

}  // namespace lakepack
