package secrets

import (
	"regexp"
	"strings"
	"testing"
)

// In withSecrets, «this» is what must go. RANDOM stands for a dummy key.
var withSecrets = []string{
	"DB_PASS=«hunter2»", "Set DB_PASS=«swordfish», then run it.", `export PGPASSWORD="«two words»"`, "MYSQL_PWD=«p@ss&w0rd!» make",
	"Server=db;Password=«Tr0ub4dor»;", "POSTGRES_PASSWORD: «swordfish»", `{"password": "«swordfish»"}`, "DB_PASS: «hunter22»",
	"The password is «hunter2».", "The password for the staging db is «Summer-2024»", "log in with password «S3cretPw9»",
	"**Password:** «S3cretPw9»", "the password is `«S3cretPw9»`", "密码是«S3cretPw9»，别外传", "密钥是«RANDOM»，别外传",
	"JWT_SECRET=«changeme»", "AWS_SECRET_ACCESS_KEY=«RANDOM/RANDOM»", `{"api_key": "«RANDOM»"}`, "token: «RANDOM.RANDOM». Next",
	"X-Api-Key: «abcd1234efgh»", "STRIPE_KEY=«RANDOM»", "//registry.example/:_authToken=«RANDOM»", "the token is «123e4567-e89b-12d3-a456-426614174000»",
	"mysql -u root -p«swordfish» app", "`mysqldump -h db -p'«two words»' app`", "sshpass -p «swordfish» ssh host", "docker login -u me -p «swordfish»",
	"redis-cli -h cache -a «swordfish»", "curl -u a:«b» https://example.com", `curl -s https://example.com --user "me@example.com:«swordfish»"`,
	"curl -s \\\n  -u admin:«swordfish»", "tool --password «S3cretPw9» --api-key «RANDOM»", "tool --password=«swordfish»",
	"CREATE USER app WITH PASSWORD '«swordfish»'", "Authorization: Basic «YTpi»", `-H "Authorization: Basic «YWRtaW46c3dvcmRmaXNo»"`,
	"Authorization: Bearer «RANDOM»", "Authorization: token «RANDOM»", "Cookie: «theme=dark; sid=RANDOM»",
	"postgres://app:«p@ss»@db/app", "redis://:«swordfish»@cache", "https://«RANDOM»@sentry.example/1", "https://example.com/f?v=1&sig=«RANDOM»&a=b",
	"https://hooks.slack.com/services/«T000/B000/RANDOM».", "https://discord.com/api/webhooks/«1234/RANDOM»", "https://chat.example/hooks/«RANDOM»",
	"https://a.webhook.office.com/webhookb2/«RANDOM@RANDOM/IncomingWebhook/RANDOM»", "https://open.feishu.cn/open-apis/bot/v2/hook/«RANDOM»",
	"https://oapi.dingtalk.com/robot/send?access_token=«RANDOM»", "https://api.telegram.org/bot«1234:RANDOM»",
	"the key is «sk-RANDOM».", "«sk-ant-api03-RANDOM-x_y»", "用«ghp_RANDOM»登录", "«-----BEGIN RSA PRIVATE KEY-----\nRANDOM»",
	"DB_PASS: «swordfish»", "smtp_pass: «swordfish»",
	"DBPASS=«swordfish»", `dbPass: "«swordfish»"`, "DB_PASS2=«swordfish»", "DB_PASSWORD_PROD=«swordfish»", "API_TOKEN_STAGING=«RANDOM»",
	"DB_PASS=«Pässw0rd!x»", "DB_PASS=«пароль123»", "DB_PASS=«ab'cd12345»", "run 'DB_PASS=«swordfish»' first", "DB_PASS=“«two words»”",
	`sh -c "DB_PASS=\"«swordfish»\" make"`, "The password is **«S3cretPw9»**.",
	"Connect to MySQL with -u root -p«swordfish»", "mysql app -p«swordfish»", "mysql -u root \\\n  -p«swordfish»", `mysql -e "SELECT 1;" -p«swordfish»`,
	"For mysql we log in as root with -p«swordfish»", "The API key is «k3j9x2ab-prod»", "sshpass -p«swordfish» ssh host",
	"curl -u admin:'«S3cret!»' host", `curl -u "admin":"«S3cret!»" host`, `curl -u "a:«two words»" host`, `curl -u CORP\me:«swordfish»`, "curl -u «RANDOM»: host",
	`curl "https://example.com/?a=1&b=2" -u a:«b»`, `curl -H 'Content-Type: text/plain; charset=utf-8' -u a:«b»`,
	"Authorization: Basic `«YTpi»`", "Authorization: Bearer `«RANDOM»`",
	"postgres://me@example.com:«swordfish»@db/app", "postgres://app:«pa/ss123»@db/app", "postgres://app:«123#abc»@db/app",
	"https://hooks.zapier.com/hooks/catch/«1234567/3abc9de»/", "https://hook.eu1.make.com/«RANDOM»", "https://webhook.site/«RANDOM»",
	"https://api.netlify.com/build_hooks/«RANDOM»", "https://n8n.example/webhook-test/«RANDOM»", "https://maker.ifttt.com/trigger/x/with/key/«RANDOM»",
	"https://api.vercel.com/v1/integrations/deploy/«prj_RANDOM/RANDOM»", "The webhook URL is https://example.com/«in/RANDOM».", "ALERT_WEBHOOK=https://example.com/«RANDOM»",
}

var ordinary = []string{
	"The reset token is 15-minutes long; branch sk-billing-refactor-2026 has it", "The token is DEPLOY_TOKEN", "task-runner-for-the-night-shift",
	"commit RANDOM", "http://localhost:8080/a@b", "The password is 12-characters at least", "The password is bcrypt-hashed.", "Password: required",
	"The secret is base64-encoded", "The API key is sha256-hashed", "the token is valid-until-2026-03-01", "The password is in 1Password", "the secret is prod/db-2026",
	"DB_PASS=$DB_PASS", "DB_PASS=${SECRET}", "DB_PASS=<password>", "DB_PASS=…", "DB_PASS=...", "API_TOKEN=$(cat token)", "PWD=/home/me", "bypass=cache",
	"max_tokens=4096", "SORT_KEY=created_at", "password = os.getenv(\"X\")", "GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}", "TOKEN_FILE=/run/token",
	"mysql -u root -p app", "mysql --port 3306 -P3306", "mkdir -pv a", "docker run -u 1000:1000 -p 80:80 app", "curl -u $USER:$PASS host", "use --password to log in",
	"Basic authentication is off", "Authorization: Bearer <token>", "Bearer authentication", "hf_hub_download_with_retries", "npm_config_registry_override",
	"https://example.com/docs/webhooks/getting-started-in-2026", ".git/hooks/pre-commit-formatting", "The first pass is 2x-faster", "second pass: cleanup",
	"Her secret is homemade-pasta!", "密码是必填的", "pass=2",
	"src/hooks/useAuth0Provider.tsx", "import it from @/hooks/useOAuthCallbackState", "app/webhooks/StripeV2Controller.php", "The webhook is https://example.com/api/payment-events",
	"docker run --name mysql -p3306:3306 mysql", "mysql tests need go test -parallel 1", "After docker login, run it with -p 8080:80", "curl host | sort -u a:b",
	"https://example.com:8080?mail=a@b.example", "http://localhost:3000/users/a1@b.example", "git+ssh://git@example.com:org/repo2@v1",
	"first_pass: parsing",
	"The token is RFC7519-compliant", "token: e2e-tests-only", "The password is v2-only", "The password is **never** logged", "The password is (still) required",
	"Tests pass: 120/120", "password: z.string().min(8)", "Password: обязательно", "PASSWORD_HASHER=bcrypt", "renderPass=shadow", "DB_PASS=********",
}

func withKey(text string) string {
	return strings.ReplaceAll(text, "RANDOM", strings.Repeat("a1B2", 6))
}

func TestSecretsGo(t *testing.T) {
	secret := regexp.MustCompile(`«[^»]*»`)
	for _, marked := range withSecrets {
		text, want := withKey(strings.NewReplacer("«", "", "»", "").Replace(marked)), secret.ReplaceAllString(marked, Mark)
		if got := Redact(text); got != want || Redact(got) != want {
			t.Errorf("%q became %q and then %q, want %q", text, got, Redact(got), want)
		}
	}
}

func TestOrdinaryWordsStay(t *testing.T) {
	for _, text := range ordinary {
		if got := Redact(withKey(text)); got != withKey(text) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func FuzzRedact(f *testing.F) {
	for _, seed := range withSecrets {
		f.Add(withKey(seed))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := Redact(text); got != text && !strings.Contains(got, Mark) {
			t.Errorf("%q became %q, without a mark", text, got)
		}
	})
}
