package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/pflag"
)

// variable names the environment variable that stands for a flag.
func variable(flag string) string {
	return "DSFS_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// applyVariables fills in the flags that the command line left out.
func applyVariables(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		text := strings.TrimSpace(os.Getenv(variable(flag.Name)))
		// Install scripts commonly use a name like DSFS_VERSION for themselves.
		hasVariable := flag.Name != "version" && flag.Name != "help"
		applies := hasVariable && text != "" && !flag.Changed
		if err != nil || !applies {
			return
		}
		for _, value := range valuesOf(flag, text) {
			if cause := flag.Value.Set(value); cause != nil {
				err = fmt.Errorf("invalid value %q in %s: %w", value, variable(flag.Name), cause)
			}
		}
	})
	return err
}

func valuesOf(flag *pflag.Flag, text string) []string {
	switch flag.Value.Type() {
	case "stringArray":
		return splitRules(text)
	case "bool":
		text = strings.ToLower(text)
		switch text {
		case "yes", "on":
			text = "true"
		case "no", "off":
			text = "false"
		}
	}
	return []string{text}
}

// splitRules separates the values of a repeatable flag, which all start with
// URL=. A space, comma or semicolon separates them only where such a start
// follows, because paths and headers may hold all three.
func splitRules(text string) []string {
	text = regexp.MustCompile(`[ \t,;]+(\w+://[^\s,;=]*=)`).ReplaceAllString(text, "\n$1")
	var rules []string
	for line := range strings.Lines(text) {
		if rule := strings.TrimSpace(line); rule != "" {
			rules = append(rules, rule)
		}
	}
	return rules
}
