package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// s3Credentials asks a metadata service only where the environment, the profile or the
// URL says that there is one. With no credentials, requests are anonymous. It also
// returns the profile's region, if it uses a profile.
func s3Credentials(source string) (_ *credentials.Credentials, region string, err error) {
	role := cmp.Or(os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"),
		os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI"), os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"))
	switch {
	case source == "instance":
		return credentials.NewIAM(""), "", nil
	case source != "":
		return nil, "", fmt.Errorf("credentials=%q: the only choice is instance, for an EC2 instance's role", source)
	case os.Getenv("AWS_ACCESS_KEY_ID") != "" && os.Getenv("AWS_SECRET_ACCESS_KEY") == "": // minio-go would go on as nobody
		return nil, "", errors.New("AWS_ACCESS_KEY_ID is set and AWS_SECRET_ACCESS_KEY is not; set both or neither")
	case os.Getenv("AWS_ACCESS_KEY_ID") != "":
		return credentials.NewEnvAWS(), "", nil
	case role != "":
		return credentials.NewIAM(""), "", nil
	}
	return profileCredentials()
}

// profileCredentials leaves ~/.aws to AWS's own library, which knows roles, logins and processes.
func profileCredentials() (_ *credentials.Credentials, region string, err error) {
	named := cmp.Or(os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE"))
	p := &profile{name: cmp.Or(named, "default")}
	loaded, err := config.LoadDefaultConfig(context.Background(), config.WithDefaultRegion(noRegion), atOwnEndpoint, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	if err != nil {
		return nil, "", p.blame(err)
	}
	var shared config.SharedConfig
	for _, source := range loaded.ConfigSources {
		if s, ok := source.(config.SharedConfig); ok {
			shared = s
		}
	}
	switch {
	case shared.CredentialSource == "Ec2InstanceMetadata":
		if loaded, err = config.LoadDefaultConfig(context.Background(), config.WithDefaultRegion(noRegion), atOwnEndpoint); err != nil {
			return nil, "", p.blame(err)
		}
	case shared.Credentials.HasKeys(), cmp.Or(shared.RoleARN, shared.SSOAccountID, shared.CredentialProcess, shared.LoginSession) != "":
	case named != "":
		return nil, "", p.blame(errors.New("it has no credentials"))
	default:
		return credentials.NewStatic("", "", "", credentials.SignatureAnonymous), shared.Region, nil
	}
	p.source = loaded.Credentials
	return credentials.New(p), shared.Region, nil
}

// atOwnEndpoint assumes a role at AWS_ENDPOINT_URL, as MinIO and Ceph need. The library makes
// its STS client before it reads that variable, and would ask AWS itself.
var atOwnEndpoint = config.WithAssumeRoleCredentialOptions(func(role *stscreds.AssumeRoleOptions) {
	client, ok := role.Client.(*sts.Client)
	if endpoint := os.Getenv("AWS_ENDPOINT_URL"); ok && endpoint != "" && client.Options().BaseEndpoint == nil {
		role.Client = sts.New(client.Options(), func(o *sts.Options) { o.BaseEndpoint = &endpoint })
	}
})

// noRegion is where a role is assumed if nothing names a region.
const noRegion = "us-east-1"

// A profile gives minio-go the credentials of an AWS profile.
type profile struct {
	name   string
	source aws.CredentialsProvider // which caches them
}

func (p *profile) blame(err error) error {
	return fmt.Errorf("the AWS profile %q: %w; check AWS_PROFILE and ~/.aws/config, or log in again", p.name, err)
}

func (p *profile) IsExpired() bool { return true }

func (p *profile) Retrieve() (credentials.Value, error) { return p.RetrieveWithCredContext(nil) }

func (p *profile) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	c, err := p.source.Retrieve(ctx)
	if err != nil {
		return credentials.Value{}, p.blame(err)
	}
	return credentials.Value{AccessKeyID: c.AccessKeyID, SecretAccessKey: c.SecretAccessKey, SessionToken: c.SessionToken, SignerType: credentials.SignatureV4}, nil
}
