#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

#include "lakepack/base/bytes/file.h"
#include "lakepack/store/object_store.h"

namespace lakepack {

// What a local file system allows, and to whom. Paths are absolute.

std::string HostName();

/// The owner, mode and POSIX ACL of an open file with this status.
Attributes AccessOf(const File& file, const struct stat& status);

/// Gives it those, if the attributes are a local file's.
void SetAccess(const File& file, const Attributes& attributes);

/// True for NFS and SMB, where the lock of a folder holds only within one host.
bool IsOnNetworkFileSystem(const std::string& path);

/// Names the first of these files that this process could not delete, and why, or is empty. A folder that it
/// may write to can still be sticky, and a file immutable.
std::string ReasonCannotDelete(const std::vector<std::string>& paths);

/// Creates `folder`, and lets no one into it who cannot reach `model`, whose group it gets. Nothing is done
/// if `model` does not exist, and a folder that belongs to someone else stays as it is.
void CreateFolderLike(const std::string& folder, const std::string& model);

/// True if both exist, and differ in their mode or group.
bool DifferInAccess(const std::string& first, const std::string& second);

}  // namespace lakepack
