#pragma once

#include <nanobind/nanobind.h>

#include "lakepack/client.h"

// The Arrow PyCapsule interface.

namespace lakepack::python {

nanobind::capsule SchemaCapsule(const Scanner& scanner);

/// While the main thread waits for a batch, it holds no GIL and Ctrl-C cancels the scan.
nanobind::capsule StreamCapsule(const Scanner& scanner);

}  // namespace lakepack::python
