"""The symbols of a reading: syllables and letters. Their ids are part of the lexicon format."""

from collections.abc import Iterable

# In alphabetical order, so that an abbreviation matches a contiguous range of ids.
_SYLLABLES = """
    a ai an ang ao ba bai ban bang bao bei ben beng bi bian biang biao bie bin bing bo bong bu
    ca cai can cang cao ce cei cen ceng cha chai chan chang chao che chen cheng chi chong chou
    chu chua chuai chuan chuang chui chun chuo ci cong cou cu cuan cui cun cuo da dai dan dang
    dao de dei den deng di dia dian diao die din ding diu dong dou du duan dui dun duo e ei en
    eng er fa fan fang fei fen feng fiao fo fou fu ga gai gan gang gao ge gei gen geng gong gou
    gu gua guai guan guang gui gun guo ha hai han hang hao he hei hen heng hm hng hong hou hu
    hua huai huan huang hui hun huo ji jia jian jiang jiao jie jin jing jiong jiu ju juan jue
    jun ka kai kan kang kao ke kei ken keng kong kou ku kua kuai kuan kuang kui kun kuo la lai
    lan lang lao le lei len leng li lia lian liang liao lie lin ling liu lo long lou lu luan lun
    luo lv lve m ma mai man mang mao me mei men meng mi mian miao mie min ming miu mo mou mu n
    na nai nan nang nao ne nei nen neng ng ni nia nian niang niao nie nin ning niu nong nou nu
    nuan nun nuo nv nve o ou pa pai pan pang pao pei pen peng pi pian piao pie pin ping po pou
    pu qi qia qian qiang qiao qie qin qing qiong qiu qu quan que qun r ran rang rao re ren reng
    ri rong rou ru rua ruan rui run ruo sa sai san sang sao se sen seng sha shai shan shang shao
    she shei shen sheng shi shou shu shua shuai shuan shuang shui shun shuo si song sou su suan
    sui sun suo ta tai tan tang tao te tei teng ti tian tiao tie ting tong tou tu tuan tui tun
    tuo wa wai wan wang wei wen weng wo wong wu xi xia xian xiang xiao xie xin xing xiong xiu xu
    xuan xue xun ya yan yang yao ye yi yin ying yo yong you yu yuan yue yun za zai zan zang zao
    ze zei zen zeng zha zhai zhan zhang zhao zhe zhei zhen zheng zhi zhong zhou zhu zhua zhuai
    zhuan zhuang zhui zhun zhuo zi zong zou zu zuan zui zun zuo
"""
SYLLABLES = tuple(_SYLLABLES.split())
# A letter that stands for itself, as in T恤 (T'xu) or python (P'Y'T'H'O'N).
LETTERS = tuple("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
SYMBOLS = SYLLABLES + LETTERS
SYMBOL_IDS = {symbol: symbol_id for symbol_id, symbol in enumerate(SYMBOLS)}
# Alternative spellings, which are accepted in dictionaries and as keys.
SYLLABLE_ALIASES = {"lue": "lve", "nue": "nve"}


def get_symbol_ids(reading: Iterable[str]) -> list[int]:
    """Return the id of each symbol or alias in `reading`, or raise `KeyError`."""
    return [SYMBOL_IDS[SYLLABLE_ALIASES.get(symbol, symbol)] for symbol in reading]
