#pragma once

// Private to this folder: it includes the SDK.

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/client/ClientConfiguration.h>

#include "lakepack/store/aws/settings.h"

namespace lakepack {

using Credentials = std::shared_ptr<Aws::Auth::AWSCredentialsProvider>;

/// Chooses one source of credentials, in the AWS CLI's order. The SDK's own chain goes on to the machine's
/// role when a source fails, and that may be another account's. Throws kFailed if the source gives none.
/// `wanted_for` is a URI.
Credentials FindCredentials(const AwsSettings& settings, const Aws::Client::ClientConfiguration& config,
                            std::string_view wanted_for);

/// Tells the source that the service has refused its keys. True if it now has others.
bool Renew(const Credentials& credentials);

}  // namespace lakepack
