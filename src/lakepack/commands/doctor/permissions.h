#pragma once

#include "lakepack/commands/doctor/checklist.h"
#include "lakepack/runtime/run.h"

namespace lakepack {

/// The ARN of a folder's bucket, or with `of_objects` that of all that lies under the folder.
std::string ArnOf(Run& run, const Uri& folder, bool of_objects);

/// Checks that `folder` may be listed, and one of its files read. Returns its first keys. Throws if there is
/// no such bucket.
std::vector<ObjectInfo> CheckReading(Run& run, const Uri& folder, Checklist& list);

/// Checks what a swap needs under `folder`, with a key under `scratch`. It leaves nothing there.
void CheckWriting(Run& run, const Uri& folder, const Uri& scratch, Checklist& list);

}  // namespace lakepack
