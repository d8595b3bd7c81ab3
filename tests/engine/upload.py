"""Copies a folder to an object store on loopback with the vendor's own client, and prints credentials to read it with.

Usage: upload.py s3|azure ENDPOINT FOLDER [ACCOUNT KEY]
"""

import json
import sys
import urllib.request
from datetime import datetime, timedelta, timezone
from pathlib import Path

import boto3
from azure.storage.blob import ContainerClient, generate_container_sas


def files(folder):
    return [(str(path.relative_to(folder)), path.read_bytes()) for path in Path(folder).rglob("*") if path.is_file()]


def s3(endpoint, folder):
    session = boto3.Session("dummy", "dummy", region_name="eu-west-1")
    store, iam = (session.client(service, endpoint_url=endpoint) for service in ("s3", "iam"))
    store.create_bucket(Bucket="logs", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    for name, content in files(folder):
        store.put_object(Bucket="logs", Key=name, Body=content)
    iam.create_user(UserName="etl")
    policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}
    iam.put_user_policy(UserName="etl", PolicyName="read", PolicyDocument=json.dumps(policy))
    key = iam.create_access_key(UserName="etl")["AccessKey"]
    # From here on moto checks signatures.
    urllib.request.urlopen(
        urllib.request.Request(f"{endpoint}/moto-api/reset-auth", b"0", {"Content-Type": "text/plain"})
    )
    return {"id": key["AccessKeyId"], "secret": key["SecretAccessKey"]}


def azure(endpoint, folder, account, key):
    container = ContainerClient(endpoint, "logs", {"account_name": account, "account_key": key})
    container.create_container()
    for name, content in files(folder):
        container.upload_blob(name, content)
    expiry = datetime.now(timezone.utc) + timedelta(hours=1)
    return {"signature": generate_container_sas(account, "logs", key, permission="rl", expiry=expiry)}


if __name__ == "__main__":
    print(json.dumps({"s3": s3, "azure": azure}[sys.argv[1]](*sys.argv[2:])))
