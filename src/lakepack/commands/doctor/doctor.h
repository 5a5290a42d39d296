#pragma once

#include "lakepack/catalog/address.h"
#include "lakepack/commands/doctor/checklist.h"
#include "lakepack/model/hazards.h"
#include "lakepack/runtime/run.h"

namespace lakepack {

struct DoctorRequest {
  std::string uri;
  std::string accept;
};

struct DoctorOptions {
  Address address;
  HazardSet accept;
  DoctorRequest request;
};

/// Finds out whether `compact` can work at an address. It writes only under scratch folders of its own, which
/// it removes, and only if the hazards of that are accepted. Throws if the store cannot be reached.
Checklist RunDoctor(Run& run, const DoctorOptions& options);

}  // namespace lakepack
