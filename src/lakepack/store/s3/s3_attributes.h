#pragma once

#include <aws/s3/model/GetObjectAclResult.h>
#include <aws/s3/model/GetObjectResult.h>

#include "lakepack/store/aws/settings.h"
#include "lakepack/store/object_store.h"

namespace lakepack {

// Private to this folder: it includes the SDK. How an object's attributes travel in S3's headers.

Attributes AttributesOf(const Aws::S3::Model::GetObjectResult& result);
ObjectStatus StatusOf(const Aws::S3::Model::GetObjectResult& result);
Acl AclOf(const Aws::S3::Model::GetObjectAclResult& result);

/// The headers of a request that creates an object with these attributes.
Headers HeadersFor(const Attributes& attributes, const WriteHeaders& demanded);

}  // namespace lakepack
