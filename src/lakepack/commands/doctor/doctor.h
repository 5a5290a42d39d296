#pragma once

#include "lakepack/catalog/address.h"
#include "lakepack/commands/doctor/checklist.h"
#include "lakepack/model/hazards.h"
#include "lakepack/runtime/session.h"

namespace lakepack {

/// Finds out whether `compact` can work at an address. It writes only under scratch folders of its own, which
/// it removes, and only if the hazards of that are `accepted`. Throws if the store cannot be reached.
Checklist RunDoctor(Session& session, const Address& address, const HazardSet& accepted);

}  // namespace lakepack
