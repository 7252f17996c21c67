package secrets

const (
	// quoted and bare are the ways to write a value. A bare one ends at a script that has no spaces, such as Chinese,
	// and at a quote, unless that is an apostrophe.
	quoted    = `"[^"\n]+"|'[^'\n]+'|“[^”\n]+”|‘[^’\n]+’|\\"[^"\n]+\\"|\*\*[^*\s]+\*\*|` + "`[^`\\s]+`"
	bareChar  = `[!#-&(-_a-~\p{Latin}\p{Cyrillic}\p{Greek}]`
	bare      = bareChar + `+(?:'\w` + bareChar + `*)*`
	openQuote = "[\"'`]?"
	value     = `(` + quoted + `|` + bare + `)`

	// variant follows a name that has a value for each environment.
	variant = `(?:_?\d|_(?i:prod(?:uction)?|stag(?:e|ing)|dev|test|local|live|old|new))?`
	// account tells a password from another pass, as in first_pass.
	account      = `(?:db|pg|mysql|smtp|mail|ssh|ftp|admin|root|user)`
	passwordName = `(?:pass(?:word|wd|phrase|code)|(?:\b|_)` + account + `?(?:pass|pwd|pw)|密码|口令)` + variant
	keyName      = `(?:(?:api|access|secret|private|signing|encryption|master|license|account|auth|app)[_ -]?key(?:_base)?|token|secret|credentials?|_auth|密钥|令牌)` + variant
	nameHints    = "pass pw key token secret credential _auth 密码 口令 密钥 令牌"
	// equals ends the name of a variable or a flag, colon that of a member, and is the subject of a sentence.
	equals = `=`
	colon  = `["'*` + "`" + `]*[ \t]*(?:=>|:=|[:=：])(?:\*\*)?[ \t]*`
	is     = "`?" + `(?: (?:for|of|to|on|in)(?: [\w.@'-]+){1,4}?)?(?: (?:is|was)(?: now| set to| changed to)?:? |: |\s*[是为]\s*)`
	// options are the arguments between a command and the flag that takes its password.
	options  = `\b(?:[^\n|;&]|\\\r?\n|"[^"\n]*"|'[^'\n]*')*?\s`
	curlUser = `\b[cC]url` + options + `(?:-[a-zA-Z]*[uU] *|--(?:proxy-)?user[ =])`
	userName = `[\w.@$+{}%/\\-]*`
	// hookPath takes in a source file's extension, by which isHookKey knows it.
	hookPath = `([\w/@:%=+-]{16,}(?:` + sourceExtension + `)?)`
)

// rules run in order, so those that know where a secret ends come first.
var rules = []rule{
	newRule("-----begin", `(?s)(-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z ]*PRIVATE KEY(?: BLOCK)?-----|$))`, always),

	// Keys that name their issuer.
	newRule("_ - .", `\b((?:[sr]k[-_]|gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt)-|glsa_|xox[a-z]-|xapp-|hf_|npm_|pypi-|gsk_|xai-|pplx-|r8_|whsec_|`+
		`shp(?:at|ss|ca|pa)_|do[opr]_v1_|dckr_pat_|lin_api_|ntn_|sbp_|sntry[su]_|tskey-|GOCSPX-|AGE-SECRET-KEY-|hv[sb]\.|ya29\.|SG\.[\w-]{16,}\.)[\w-]{16,})`, isRandom),
	newRule("akia asia aiza eyj :aa", `\b((?:AKIA|ASIA)[0-9A-Z]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}|\d{8,10}:AA[\w-]{33})`, always),

	// Addresses that hold a credential.
	newRule("://", `://[^\s:/]*:([^\s/]+)@`, isNotPort),
	newRule("://", `://[\w.-]*:([\w+=-]+(?:/[\w+=-]+)+)@`, isSlashedPassword),
	newRule("://", `://([\w-]{20,})@`, isRandom),
	newRule("hooks.zapier.com", `hooks\.zapier\.com/hooks/catch/(\d+/\w+)`, always),
	newRule("hook", `(?i)(?:hooks\.[\w.-]+/\w+/|/(?:[\w-]*web|\w+[_-])?hooks?(?:b2|-test)?/)`+hookPath, isHookKey),
	newRule("hook", `(?i)(?:://(?:web)?hooks?\.|webhook(?:[ _]?url)?(?:`+colon+`|`+is+`)`+openQuote+`https?://)[\w.:-]+/`+hookPath, isHookKey),
	newRule("telegram ifttt vercel", `(?:api\.telegram\.org/bot|ifttt\.com/\S*/key/|vercel\.com/v1/integrations/deploy/)`+hookPath, isHookKey),
	newRule("key= sig token= code= secret=", `(?i)[?&](?:[\w-]*(?:key|sig|signature|token|secret)|code)=([\w%+/=.~-]{12,})`, isRandom),

	// Headers.
	newRule("basic", `(?i)(?:authorization`+colon+`["']?)?\bbasic\s+`+openQuote+`([a-z0-9+/]{4,}=*)`, isLogin),
	newRule("bearer authorization", `(?i)(?:\bbearer\s+|authorization`+colon+`["']?(?:[a-z-]{3,12} )?)`+openQuote+`([\w+/=.~:-]{8,})`, isKey),
	newRule("cookie", `(?i)\bcookie: *([\w.-]+=[\w%+/=.~-]+(?:; *[\w.-]+=[\w%+/=.~-]+)*)`, isRandom),

	// Commands.
	newRule("mysql mariadb", `\b(?i:mysql|mariadb)\w*`+options+`-p`+value, isMySQLPassword),
	newRule("sshpass", `\bsshpass +-p`+value, always),
	newRule("sshpass login mongo", `\b(?:sshpass|(?:docker|podman|az|oc|registry) login|mongo(?:sh|dump|restore))`+options+`-p +`+value, isArgument),
	newRule("redis-cli", `\bredis-cli`+options+`-a +`+value, isArgument),
	newRule("curl", curlUser+`"`+userName+`:([^"\n]+)"`, always),
	newRule("curl", curlUser+`'`+userName+`:([^'\n]+)'`, always),
	newRule("curl", curlUser+`["']?`+userName+`["']?:`+value, always),
	newRule("curl", curlUser+`["']?([\w-]{20,}):`, isRandom),
	newRule("identified password", `(?:IDENTIFIED (?:WITH \w+ )?BY|identified by|PASSWORD|with password) +('[^'\n]+')`, always),
	newRule("--", `(?i)--[\w-]*(?:password|passwd|passphrase) +`+value, isPassword),
	newRule("--", `(?i)--[\w-]*`+keyName+` +`+value, isKey),

	// Values that their name gives away.
	newRule(nameHints, `(?i)`+passwordName+equals+value, isSetting),
	newRule(nameHints, `(?i)(?:\w_(?:pass(?:word|wd|phrase)|pwd)|`+account+`_pass)`+variant+colon+value, isSetting),
	newRule(nameHints, `(?i)`+passwordName+colon+`(`+quoted+`)`, isSetting),
	newRule(nameHints, `(?i)`+passwordName+`(?:`+colon+`|`+is+`)`+value, isPassword),
	newRule(nameHints, `(?i)(?:password|passwd) `+value, isMixed),
	newRule("key token secret", `[A-Z]_(?:SECRET|TOKEN|(?:API|SECRET|ACCESS|PRIVATE)_?KEY)`+variant+equals+value, isSetting),
	newRule(nameHints, `(?i)`+keyName+`(?:`+colon+`|`+is+`)`+value, isKey),
	newRule("_key _salt", `_(?:KEY|SALT)`+colon+value, isRandom),
}
