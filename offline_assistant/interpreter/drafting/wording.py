"""How English, Chinese and Japanese ask for a figure. The patterns ignore case."""

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
# The days that each stands for, from Monday as 0.
WEEKDAYS = {
    r"mondays?|(?:星期|周)一|月曜日?": [0],
    r"tuesdays?|(?:星期|周)二|火曜日?": [1],
    r"wednesdays?|(?:星期|周)三|水曜日?": [2],
    r"thursdays?|(?:星期|周)四|木曜日?": [3],
    r"fridays?|(?:星期|周)五|金曜日?": [4],
    r"saturdays?|(?:星期|周)六|土曜日?": [5],
    r"sundays?|(?:星期|周)[日天]|日曜日?": [6],
    r"weekends?|周末|週末": [5, 6],
    r"(?:on a weekday|weekdays)|工作日|平日": [0, 1, 2, 3, 4],
}

# Before a figure, and after it. Those of time make a year of a figure that could be one.
TIME_COMPARISONS = {
    ">": (r"after|later than", r"之后|より後"),
    "<": (r"before|earlier than|prior to", r"之前|より前"),
    ">=": (r"since|starting (?:in|from)", r"(?:or|and) (?:later|after)|onwards?|及?以后|以来|以降"),
    "<=": (r"until|through", r"(?:or|and) (?:earlier|before)|及以前|まで"),
}
SIZE_COMPARISONS = {
    ">": (
        r"above|over|exceed\w*|(?:more|greater|higher|larger|bigger|longer|older|heavier) than|>|超过了?|"
        r"大于|高于",
        r"を?超え|より[大高多重]",
    ),
    "<": (
        r"below|under|(?:less|fewer|lower|smaller|shorter|younger|lighter|cheaper) than|<|低于|小于|少于|"
        r"不到",
        r"未満|より[小低少軽]|を下回",
    ),
    ">=": (r"at least|no (?:less|fewer) than|>=|至少|不低于", r"or (?:more|above|over|higher|greater)|\+|及?以上"),
    "<=": (r"at most|no more than|up to|<=|不超过", r"or (?:less|fewer|below|under|lower)|及?以下"),
}

# In a column's name. Such figures add up over rows, as prices and temperatures do not.
AMOUNT = r"revenue|sales|amount|profit|income|cost|spend|total|output|volume|hours|売上|金[额額]|销售额|收入|利[润益]"
QUANTITY = r"quantity|qty|units|(?<![a-z])count(?!r)|数量|個数|销量"
UNIT_FIGURE = r"unit(?!s)|(?<![a-z])per(?![a-z])|avg|average|rate|%|price|power|speed|score|temp|单价|単価"
IDENTIFIER = r"(?<![a-z])(?:id|no|index)\.?$|(?-i:[a-z]I[dD])$|^unnamed|编号|番号"
YEAR = r"(?<![a-z])year(?!s)|^年[度份]?$"

# What a comparative or a superlative measures.
MEASURES = {
    r"heav|light|[轻軽]": "weight",
    r"old|young": "age",
    r"cheap|expensive|costly|安": "price",
    r"hot|warm|cold": "temperature",
    r"wet|dri": "precipitation",
    r"tall": "height",
    r"fast|slow": "speed",
    r"north|south": "latitude",
    r"east|west": "longitude",
}

CUES = {
    "count": r"how many|how often|number of|count(?: of)?|有多少|多少[个条行天次辆家人]|几[个条行天次辆家]|"
    r"何[件個台日回人行]|いくつ|件数",
    "which": r"which|what(?! (?:is|was|are|were)\b|['’]s)|^who|^where|谁|誰|哪[一]?[个种家款]?|どの|どれ|どこ",
    "percent": r"percent(?:age)?|share of|proportion|fraction|%|百分之|百分比|比例|割合|パーセント",
    "sum": r"total|sum|altogether|combined|add(?:ing)? up|总[共和计量]?|一共|合[计計]|総",
    "mean": r"average|mean|avg|平均[值値]?",
    "median": r"median|中位数|中央値",
    "std": r"standard deviation|标准差|標準偏差",
    "most": r"most(?: (?:often|common|frequent)\w*)?|commonest|最多|(?:最も|一番|いちばん)多",
    "fewest": r"fewest|least(?: (?:often|common|frequent)\w*)?|rarest|最少|(?:最も|一番|いちばん)少",
    "min": r"min(?:imum)?|worst|(?:low|small|cheap|young|cold|short|light|slow|weak|dri)est|"
    r"southernmost|westernmost|最[低小轻安]|(?:最も|一番|いちばん)[低小軽安]",
    "max": r"max(?:imum)?|best|peak|most (?:expensive|costly|powerful)|"
    r"(?:high|larg|bigg|great|long|old|heavi|fast|strong|hott|warm|wett|windi|tall)est|northernmost|"
    r"easternmost|最[高大重长]|(?:最も|一番|いちばん)[高大重長]",
    "latest": r"latest|newest|most recent|最新|最近",
    "earliest": r"earliest|最早",
    "distinct": r"different|distinct|unique|不同|多少种|何種類|異なる",
    "each": r"(?:for |of |in )?each|per|(?:(?:grouped|broken down|split) )?by|每个?|各",
    "each_after": r"ごと|別",
    "earlier": r"those|them|these",
    "columns": r"columns?|fields?|列",
    "cells": r"cells?|单元格|セル",
    "single": r"single",
    "difference": r"difference|gap|range|spread|差",
    "between": r"between",
    "days": r"days?|[天日]数?",
    "year": r"years?|年份?",
    "month": r"months?|月份?",
    "rows": r"rows?|records?|entries|lines|times|[行人]|记录|レコード",
    "skip": r"(?:ignor|exclud|skipp|leav|dropp?)\w* (?:out )?(?:the |any )?(?:missing|blank|empty|null)\w*|"
    r"(?:(?:over|across) )?all \w+(?= combined)|(?:over|across) all \w+|"
    r"(?:in|of) (?:the|this|my) (?:whole )?(?:table|file|data ?\w*|csv|\w*sheet)|数据中|"
    r"go(?:es)?|went|c[oa]mes?|f[ae]lls?|lies?|occur\w*|happen\w*|appear\w*|belong\w*|located|g[eo]ts?|"
    r"show|give|calculate|compute|find(?: out)?|know|want|need|just|overall|exactly|ever|thanks|hi|hey|"
    r"values?(?! of)|given|listed|recorded|データ|[教调]えて(?:ください)?|请问|帮我|我想知道|算一下|出して",
    "missing": r"missing|unknown|blanks?|empty|nulls?|nan|lack\w*|no|without|"
    r"(?:not|n['’]t) (?:have|list|given|listed|recorded|known?)|是空|缺[失少]|没有|为空|空值|欠損|欠け|空欄|不明",
    "present": r"known|non-?(?:missing|null|empty)|not (?:missing|blank|empty|null)|filled in",
    "not": r"not|non|n['’]t|outside|other than|except|excluding|ignoring|leav\w+ out|(?:apart|aside) from|besides|but|"
    r"不是|不在",
}
# Any of these asks for more than a draft can say.
BEYOND = (
    r"than|before|after|since|until|first|last|top|second|third|both|nothing|negative|positive|以外|以前|(?<!少)ない|不",
    r"same|^and|^what about|how many (?:are|were|have|had)|其中|そのうち",
    r"why|should|would be|how (?:to|do|can|would|old|long)|does .+ mean(?=\W*$)|by how (?:much|many)",
    r"plot|chart\w*|graph\w*|draw|histogram|visuali[sz]e|图|グラフ",
    r"save|export|write|create|make|list|sort\w*|rank\w*|duplicate\w*|保存",
    r"correlat\w*|compar\w*|predict\w*|ratio|rates?|variance|\w+tiles?|相[关関]|比[较較]",
    r"minus|plus|subtract\w*|divid\w*|multipl\w*|treat\w*|assum\w*|if",
    r"trend\w*|chang\w*|increas\w*|decreas\w*|gr[eo]w|growth|趋势|推移|增|増",
    r"contain\w*|in (?:the|its|their) names?|(?:start|begin|end)\w* with",
    r"\d+(?:k|m|bn|st|nd|rd|th)|thousand|[mb]illion|[万億亿]",
    r"winter|spring|summer|autumn|quarters?|weeks?|weekday|hours?|decades?|[春夏秋冬]",
    r"daily|monthly|yearly|annual\w*|today|yesterday",
)
